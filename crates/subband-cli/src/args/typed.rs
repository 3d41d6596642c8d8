//! Rows of numbers, as people, spreadsheets, MATLAB and NumPy write them. What could mean two things is refused.

type Rows = Vec<Vec<f64>>;

const SEPARATORS: [char; 3] = [',', ';', '\t'];

pub fn parse(text: &str) -> Result<Rows, String> {
    let rows = rows(text)?;
    // In a column, a cell has no neighbours to tell it from a comment.
    let is_error = |line: &&str| {
        line.strip_prefix('#').is_some_and(|word| is_in_capitals(word) && !word.contains(' '))
    };
    match text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).find(is_error) {
        Some(cell) if rows.iter().all(|row| row.len() == 1) => Err(error_value(cell)),
        _ => Ok(rows),
    }
}

/// Error values are, in the spreadsheet's own language: #DIV/0!, #NAME?, #N/A, #NV, or just ####.
fn is_in_capitals(word: &str) -> bool {
    word.starts_with(|c: char| c != '-' && !c.is_ascii_digit())
        && !word.contains(char::is_lowercase)
}

fn error_value(cell: &str) -> String {
    format!("{} is a spreadsheet's error value, which is not a number", quoted(cell))
}

fn rows(text: &str) -> Result<Rows, String> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let text =
        lines.map(uncommented).collect::<Result<Vec<_>, _>>()?.join("\n").replace('\u{2212}', "-");
    let text = unquoted(&text)?;
    let bracketed = text.contains('[');
    let text = if text.matches('[').count() > 1 {
        // NumPy wraps long rows, so only a bracket ends one.
        text.replace('\n', " ").replace("],", "]").replace(']', "\n").replace('[', "")
    } else if bracketed || has_matlab_rows(&text) {
        text.replace(['[', ']'], "").replace(';', "\n")
    } else {
        text
    };
    let lines =
        text.lines().map(str::trim).filter(|line| !line.trim_matches(SEPARATORS).is_empty());
    let lines = Vec::from_iter(lines.map(|line| line.strip_suffix([';', ',']).unwrap_or(line)));

    if let Some(line) = lines.iter().find(|line| line.contains("\t\t")) {
        return Err(format!(
            "{} has an empty cell, which is not a number: write 0, or part numbers by one tab",
            quoted(line)
        ));
    }
    let mixes_commas = |line: &&&str| {
        line.contains(", ")
            && line.split(", ").any(|cell| cell.contains(','))
            && !text.contains('.')
    };
    if let Some(line) = lines.iter().find(mixes_commas) {
        return Err(format!(
            "{} may have commas both between numbers and as decimal commas: write decimal points",
            quoted(line)
        ));
    }
    let has_semicolons = lines.iter().any(|line| line.contains(';'));
    let could_be_decimal = text.contains(',')
        && !text.contains('.')
        && lines.iter().all(|line| commas_are_within_digits(line));
    let decimal_commas = could_be_decimal
        && match lines[..] {
            [line] if has_semicolons => {
                are_decimals(&Vec::from_iter(line.split(';').map(str::trim)), false)?
            }
            _ if has_semicolons || lines.iter().any(|line| line.contains(char::is_whitespace)) => {
                true
            }
            _ => !bracketed && are_decimals(&lines, lines.len() <= 2)?,
        };
    let row = |line: &&str| {
        let words: Vec<&str> = match () {
            () if has_semicolons => line.split(';').collect(),
            () if line.contains(',') && !decimal_commas => line.split(',').collect(),
            () => line.split_whitespace().collect(),
        };
        let number = |word: &str| {
            let plain = if decimal_commas { word.replace(',', ".") } else { word.into() };
            plain.trim().parse().map_err(|_| format!("{} is not a number", quoted(word)))
        };
        words.into_iter().map(number).collect()
    };
    lines.iter().map(row).collect()
}

/// A CSV file may quote any cell, and must quote one that has a decimal comma.
fn unquoted(text: &str) -> Result<String, String> {
    let part = |(number, part): (usize, &str)| match part
        .split_once(',')
        .filter(|_| number % 2 == 1)
    {
        Some((whole, rest))
            if rest.len() == 3 && !whole.trim_start_matches('-').starts_with('0') =>
        {
            Err(format!(
                "{} may be a number of thousands, or have a decimal comma: write it without the comma",
                quoted(part)
            ))
        }
        Some((whole, fraction)) => Ok(format!("{whole}.{fraction}")),
        None => Ok(part.to_owned()),
    };
    text.split('"').enumerate().map(part).collect()
}

fn quoted(word: &str) -> String {
    format!("'{}'", String::from_iter(word.trim().escape_debug().take(40)))
}

/// `#` and `%` start a comment, unless they are part of a spreadsheet's cell.
fn uncommented(line: &str) -> Result<&str, String> {
    let Some(at) = line.find(['#', '%']) else { return Ok(line) };
    let (before, rest) = (&line[..at], &line[at + 1..]);
    let word = rest
        .split(|c: char| SEPARATORS.contains(&c) || c.is_whitespace())
        .next()
        .unwrap_or_default();
    let in_a_row = rest[word.len()..].starts_with(SEPARATORS);
    if line[at..].starts_with('%') {
        let is_digit = |c: char| c.is_ascii_digit();
        let percent = (before.ends_with(is_digit) && word.is_empty())
            || (before.trim_end().ends_with(is_digit)
                && (rest.trim().is_empty() || (word.is_empty() && in_a_row)));
        return if percent {
            Err(format!(
                "{} has a percentage, which is not a number: write 25% as 0.25",
                quoted(line)
            ))
        } else {
            Ok(before)
        };
    }
    let like_error = word.ends_with(['!', '?']) || word.contains('/');
    if is_in_capitals(word) && (like_error || in_a_row || before.ends_with(SEPARATORS)) {
        return Err(error_value(&format!("#{word}")));
    }
    Ok(before)
}

fn commas_are_within_digits(text: &str) -> bool {
    text.match_indices(',').all(|(at, _)| {
        text[..at].ends_with(|c: char| c.is_ascii_digit())
            && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Whether semicolons part rows, since what lies between them is more than one number.
fn has_matlab_rows(text: &str) -> bool {
    let cells = || text.split([';', '\n']).map(str::trim);
    let several = |cell: &str| cell.matches(',').count() > 1 || !commas_are_within_digits(cell);
    cells().any(|cell| cell.contains(' ')) || (!text.trim().contains('\n') && cells().any(several))
}

/// Whether each of `cells`, such as `0,25`, is one number and not two. A `small` kernel is taken as pairs if nothing speaks against that.
fn are_decimals(cells: &[&str], small: bool) -> Result<bool, String> {
    let pairs = Vec::from_iter(cells.iter().filter_map(|cell| cell.split_once(',')));
    let Some(&(whole, fraction)) =
        pairs.first().filter(|_| pairs.iter().all(|pair| !pair.1.contains(',')))
    else {
        return Ok(false);
    };
    let below_one = pairs.iter().all(|pair| pair.0 == "0");
    let decimal = |&(whole, fraction): &(&str, &str)| {
        whole == "-0" || (fraction.len() > 1 && (below_one || fraction.starts_with('0')))
    };
    // Nobody writes a whole number as -0 or 05, and rows of unequal length are no kernel.
    if pairs.iter().any(decimal)
        || (pairs.len() < cells.len() && pairs.iter().any(|pair| pair.0 == "0"))
    {
        return Ok(true);
    }
    if small
        && !below_one
        && pairs.iter().all(|pair| pair.1.len() == 1)
        && pairs.iter().any(|pair| pair.1 != "5")
    {
        return Ok(false);
    }
    let cell = quoted(&format!("{whole},{fraction}"));
    Err(format!(
        "{cell} may be two numbers, or one with a decimal comma: part numbers with spaces, or write decimal points"
    ))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn every_way_to_type_a_kernel() {
        for text in [
            "1 -2.5\n0.25 4",
            "\u{feff}1,-2.5\r\n\r\n0.25,4\r\n",
            "1, -2.5,\r.25, 4e0, # taps",
            "1;-2.5\n0.25;4",
            "\"1\",\"-2,5\"\n,\n\"0,25\",4\n,",
            "1; -2,5\n0,25; 4;",
            "1\t\u{2212}2,5\n0,25\t4",
            "1 -2,5\n0,25 4",
            "[1 -2.5; 0.25 4]; % MATLAB",
            "1 -2.5; 0.25 4",
            "[[1, -2.5], [0.25, 4]]",
            "[[1\n -2.5]\n [0.25\n 4]]",
            "[[ 1.   -2.5 ]\n [ 0.25  4.  ]]",
        ] {
            assert_eq!(parse(text).unwrap(), [[1.0, -2.5], [0.25, 4.0]], "{text}");
        }
        assert_eq!(parse("1,2\n3,4").unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
        assert_eq!(parse("[1,2; 3,4]").unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
    }

    #[test]
    fn commas_are_read_as_they_were_meant() {
        for (text, rows) in [
            ("0,25\n0,5\n0,25\n", vec![vec![0.25], vec![0.5], vec![0.25]]),
            ("-0,5\n2\n-0,5", vec![vec![-0.5], vec![2.0], vec![-0.5]]),
            ("0,25; 0,5", vec![vec![0.25, 0.5]]),
            ("1,0\n0,1", vec![vec![1.0, 0.0], vec![0.0, 1.0]]),
            ("1,0;0,-1", vec![vec![1.0, 0.0], vec![0.0, -1.0]]),
            ("1,2,1;0,0,0", vec![vec![1.0, 2.0, 1.0], vec![0.0; 3]]),
            ("[0,25; 0,50]", vec![vec![0.0, 25.0], vec![0.0, 50.0]]),
            ("#Sobel, x\n#### ROWS\n1,2,1 #DONE\n%end", vec![vec![1.0, 2.0, 1.0]]),
        ] {
            assert_eq!(parse(text), Ok(rows), "{text}");
        }
    }

    #[test]
    fn a_doubt_is_named() {
        for (text, doubt) in [
            ("1,0;0,1", "decimal comma"),
            ("1,1;1,1", "decimal comma"),
            ("1,5\n2,5\n1,5", "decimal comma"),
            ("0,5\n0,5", "decimal comma"),
            ("#DIV/0!,0.5\n1,2", "error value"),
            ("1;2;#NV\n1;2;#NV", "error value"),
            ("1\n####\n1", "error value"),
            ("1\t\t-1\n2\t\t-2", "empty cell"),
            ("0,25, 0,5, 0,25", "decimal comma"),
            ("2,5\n-1,5", "decimal comma"),
            ("1\n#N/A\n1", "error value"),
            ("\"1,000\",2", "thousands"),
            ("25%,50%,25%", "percentage"),
            ("25 %;75 %", "percentage"),
        ] {
            assert!(parse(text).unwrap_err().contains(doubt), "{text}");
        }
    }

    #[test]
    fn what_is_ambiguous_is_refused() {
        for text in ["1,,2", "1;;2", "1,5 2.5", "1,2,3 4,5,6", "1, 2 3", "1,000.5;2", "one"] {
            assert!(parse(text).unwrap_err().contains("not a number"), "{text}");
        }
    }

    #[test]
    fn any_text_gives_rows_or_an_error() {
        let (mut random, marks) =
            (fastrand::Rng::with_seed(1), Vec::from_iter("0123,,;.-e[] \t\r\n#é\u{2212}".chars()));
        for _ in 0..20_000 {
            let text = String::from_iter(
                (0..random.usize(..12)).map(|_| marks[random.usize(..marks.len())]),
            );
            match parse(&text) {
                Ok(rows) => assert!(
                    rows.concat().len() <= text.matches(char::is_numeric).count(),
                    "{text:?}"
                ),
                Err(error) => assert!(error.contains("number"), "{error}"),
            }
        }
    }
}
