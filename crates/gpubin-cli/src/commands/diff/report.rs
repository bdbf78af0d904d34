//! A diff for people: in a terminal, or in a pull request.

use std::io::{self, Write};

use anstyle::AnsiColor;
use gpubin::{Change, Diff, Measure};

use crate::filter::Names;
use crate::output::table::{Kind, Row, Table};
use crate::output::{Output, text};

/// GitHub refuses a comment of more than 65,536 letters.
const MARKDOWN_ROWS: usize = 100;
const MARKDOWN_NAME_WIDTH: usize = 120;

const MEASURES: [(&str, Measure); 9] = [
    ("SPILLS", Measure::Spills),
    ("SSPILLS", Measure::ScalarSpills),
    ("SCRATCH", Measure::Scratch),
    ("OCC", Measure::Occupancy),
    ("REGS", Measure::Registers),
    ("AGPR", Measure::AccumRegisters),
    ("SGPR", Measure::ScalarRegisters),
    ("SHARED", Measure::Shared),
    ("CODE", Measure::CodeSize),
];

/// The changes, without the kernels of a target that came or went as a whole.
fn listed<'d, 'a>(diff: &'d Diff<'a>) -> impl Iterator<Item = &'d Change<'a>> + Clone {
    diff.changes.iter().filter(|change| {
        let target = change.latest().image().target.as_deref();
        !diff.targets.iter().any(|it| Some(it.target) == target)
    })
}

fn verdict(change: &Change<'_>) -> &'static str {
    let gravest = Measure::ALL.into_iter().map(|it| change.worsening(it));
    match (gravest.clone().any(|it| it > 0), gravest.clone().any(|it| it < 0)) {
        (true, true) => "mixed",
        (true, false) => "worse",
        (false, true) => "better",
        (false, false) => change.name(),
    }
}

/// `68 → 0` if it changed; for a kernel that came or went, its value unless that is 0.
fn cell(change: &Change<'_>, measure: Measure) -> Option<String> {
    match change.sides().map(|side| measure.of(&side?.kernel())) {
        [Some(old), Some(new)] => (old != new).then(|| format!("{old} → {new}")),
        _ if matches!(change, Change::Changed(..)) => None,
        [old, new] => old.or(new).filter(|&value| value > 0).map(|value| value.to_string()),
    }
}

fn place<'a>(change: &Change<'a>) -> [&'a str; 2] {
    let image = change.latest().image();
    [image.target.as_deref().unwrap_or("-"), text::file_name(&image.place)]
}

fn summary(diff: &Diff<'_>, quote: fn(&str) -> String) -> Vec<String> {
    let targets = diff.targets.iter().map(|it| {
        let change = if it.is_added { "added" } else { "removed" };
        let kernels = (it.kernels > 0)
            .then(|| format!(", with {}", text::counted(it.kernels as u64, "kernel")));
        format!("Target {} {change}{}", quote(it.target), kernels.unwrap_or_default())
    });
    let counts = ["worse", "mixed", "better", "changed", "added", "removed"]
        .into_iter()
        .filter_map(|word| {
            let count = listed(diff).filter(|change| verdict(change) == word).count();
            (count > 0).then(|| format!("{} {word}, ", text::count(count as u64)))
        });
    let same = text::count(diff.unchanged as u64);
    targets.chain([format!("Kernels: {}{same} the same", counts.collect::<String>())]).collect()
}

pub(super) fn print_table(diff: &Diff<'_>, output: &mut Output) -> io::Result<()> {
    if diff.changes.is_empty() && diff.targets.is_empty() {
        return Ok(());
    }
    let mut names = Names::new(&[]);
    let rows = listed(diff).map(|change| {
        let [target, file] = place(change);
        let row = Row::default().text(verdict(change)).text(target);
        let row = MEASURES.iter().fold(row, |row, (_, measure)| row.value(cell(change, *measure)));
        row.text(file).name(names.demangled(change.latest().kernel().name))
    });
    let columns = [("CHANGE", Kind::Text), ("TARGET", Kind::Text)].into_iter();
    let columns = columns.chain(MEASURES.map(|(title, _)| (title, Kind::Number)));
    let columns: Vec<_> = columns.chain([("FILE", Kind::Text), ("KERNEL", Kind::Name)]).collect();
    Table::new(&columns, output.look).print(rows, output)?;
    for change in listed(diff) {
        print_instructions(change, &mut names, "", output)?;
    }
    let gap = if listed(diff).next().is_some() { "\n" } else { "" };
    writeln!(output, "{gap}{}", summary(diff, |it| text::printable(it).into()).join("\n"))
}

/// A unified diff, between two lines of `fence` if there is one.
fn print_instructions(
    change: &Change<'_>,
    names: &mut Names,
    fence: &str,
    output: &mut Output,
) -> io::Result<()> {
    let hunks = change.hunks();
    if hunks.is_empty() {
        return Ok(());
    }
    writeln!(output)?;
    if !fence.is_empty() {
        writeln!(output, "{fence}diff")?;
    }
    for (mark, side) in ["---", "+++"].into_iter().zip(change.sides().into_iter().flatten()) {
        let (image, name) = (side.image(), names.demangled(side.kernel().name));
        let target = image.target.as_deref().unwrap_or("-");
        let line = format!("{mark} {} ({target}): {name}", text::full_name(&image.place));
        writeln!(output, "{}", text::printable(&line))?;
    }
    for hunk in hunks {
        let count = |other| hunk.lines.iter().filter(|(mark, _)| *mark != other).count();
        let (old, new) = hunk.starts;
        writeln!(output, "@@ -{old},{} +{new},{} @@", count('+'), count('-'))?;
        for (mark, line) in &hunk.lines {
            let style = output.look.style(match mark {
                '-' => AnsiColor::Red.on_default(),
                '+' => AnsiColor::Green.on_default(),
                _ => Default::default(),
            });
            writeln!(output, "{style}{mark}{line}{style:#}")?;
        }
    }
    if fence.is_empty() { Ok(()) } else { writeln!(output, "{fence}") }
}

/// Text from a file as a code span, in which nothing is markup. A table ends its cell at any `|`.
fn code_span(text: &str) -> String {
    format!("`{}`", text::printable(text).replace('`', "'").replace('\\', "＼").replace('|', "\\|"))
}

pub(super) fn print_markdown(
    diff: &Diff<'_>,
    shows_all: bool,
    output: &mut Output,
) -> io::Result<()> {
    for line in summary(diff, code_span) {
        writeln!(output, "- {line}")?;
    }
    let shown: Vec<_> =
        listed(diff).take(if shows_all { usize::MAX } else { MARKDOWN_ROWS }).collect();
    if shown.is_empty() {
        return Ok(());
    }
    let is_used =
        |(_, measure): &(&str, Measure)| shown.iter().any(|it| cell(it, *measure).is_some());
    let measures: Vec<_> = MEASURES.into_iter().filter(is_used).collect();
    let titles: String = measures.iter().map(|(title, _)| format!(" {title} |")).collect();
    writeln!(output, "\n| CHANGE | KERNEL | TARGET | FILE |{titles}")?;
    writeln!(output, "|---|---|---|---|{}", "--:|".repeat(measures.len()))?;
    let mut names = Names::new(&[]);
    for change in &shown {
        let name = names.demangled(change.latest().kernel().name);
        let name = code_span(&text::shorten(name, MARKDOWN_NAME_WIDTH));
        let [target, file] = place(change).map(code_span);
        write!(output, "| {} | {name} | {target} | {file} |", verdict(change))?;
        for (_, measure) in &measures {
            write!(output, " {} |", cell(change, *measure).unwrap_or_default())?;
        }
        writeln!(output)?;
    }
    if let more @ 1.. = listed(diff).count() - shown.len() {
        writeln!(output, "\nAnd {} more, which `--all` shows.", text::count(more as u64))?;
    }
    shown.iter().try_for_each(|change| print_instructions(change, &mut names, "```", output))
}
