//! The little preprocessing that the shaders need and WGSL lacks.

use subband_schedule::gpu::Constant;

/// Applies `#if FLAG`, `#else` and `#endif`.
pub(crate) fn conditionals(text: &str, flags: &[(&str, bool)]) -> String {
    let mut open = Vec::new();
    let mut kept = String::new();
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#if", flag] => open.push(flags.contains(&(flag, true))),
            ["#else"] => open.last_mut().into_iter().for_each(|taken| *taken = !*taken),
            ["#endif"] => drop(open.pop()),
            _ if open.contains(&false) => {}
            _ => kept.extend([line, "\n"]),
        }
    }
    kept
}

/// Applies `#unroll` to loops of the form `for (var k = A; k < B; k++) {`, where each bound is a
/// number or an integer constant.
///
/// A driver leaves a long loop rolled, and the arrays that it indexes then fall out of registers
/// into memory. A constant index also spares naga from copying an array to look into it.
pub(crate) fn unrolled(text: &str, constants: &[(&str, Constant)]) -> String {
    let bound = |word: &str| match constants.iter().find(|(name, _)| *name == word) {
        Some((_, Constant::Int(value))) => *value,
        _ => word.parse().expect("an unrolled loop's bounds are numbers or integer constants"),
    };
    let mut lines = text.lines();
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        if line != "#unroll" {
            kept.extend([line, "\n"]);
            continue;
        }
        let (indent, header) =
            lines.next().and_then(|line| line.split_once("for (")).expect("a loop follows #unroll");
        let ["var", index, "=", from, "", _, "<", to, ..] =
            header.split([' ', ';']).collect::<Vec<_>>()[..]
        else {
            panic!("this loop cannot be unrolled: {header}");
        };
        let end = format!("{indent}}}");
        let body = unrolled(
            &lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            constants,
        );
        kept.extend(
            (bound(from)..bound(to)).map(|turn| format!("{{ const {index} = {turn};\n{body}}}\n")),
        );
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditionals_nest() {
        let text = "a\n#if X\n#if Y\nb\n#else\nc\n#endif\n#else\nd\n#endif\ne";
        assert_eq!(conditionals(text, &[("X", true), ("Y", false)]), "a\nc\ne\n");
    }

    #[test]
    fn a_loop_is_written_out() {
        let text = "#unroll\n  for (var k = 1; k < N; k++) {\nf(k);\n  }\ng();";
        let expected = "{ const k = 1;\nf(k);\n}\n{ const k = 2;\nf(k);\n}\ng();\n";
        assert_eq!(unrolled(text, &[("N", Constant::Int(3))]), expected);
    }
}
