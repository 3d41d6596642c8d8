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

/// Applies `#unroll N`, where N is a number or a constant.
///
/// A driver leaves a long loop rolled, and the arrays that it indexes then fall out of registers
/// into memory. Each copy of the body keeps the loop's test, which the driver folds.
pub(crate) fn unrolled(text: &str, constants: &[(&str, Constant)]) -> String {
    let mut lines = text.lines();
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        let Some(count) = line.strip_prefix("#unroll ") else {
            kept.extend([line, "\n"]);
            continue;
        };
        let turns = match constants.iter().find(|(name, _)| *name == count) {
            Some((_, Constant::Int(turns))) => *turns,
            _ => count.parse().expect("#unroll takes a number or an integer constant"),
        };
        let (indent, header) =
            lines.next().and_then(|line| line.split_once("for (")).expect("a loop follows #unroll");
        let [start, test, step] =
            header.trim_end_matches(") {").split("; ").collect::<Vec<_>>()[..]
        else {
            panic!("an unrolled loop has a start, a test and a step: {header}");
        };
        let end = format!("{indent}}}");
        let body = unrolled(
            &lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            constants,
        );
        kept += &format!(
            "{{ {start};\n{}}}\n",
            format!("if {test} {{\n{body}{step}; }}\n").repeat(turns)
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
        let text = "#unroll N\n  for (var k = 0; k < M; k++) {\n    f(k);\n  }\ng();";
        let turn = "if k < M {\n    f(k);\nk++; }\n";
        assert_eq!(
            unrolled(text, &[("N", Constant::Int(2))]),
            format!("{{ var k = 0;\n{turn}{turn}}}\ng();\n")
        );
    }
}
