//! Aligned columns for listings of any length.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};

use super::Look;
use super::text::{printable, shorten, width_of};

/// Columns are fitted to this many rows at a time, so memory does not grow with the listing.
const PAGE_ROWS: usize = 4096;
/// A longer cell pushes only its own line aside.
const MAX_WIDTH: usize = 512;
/// A name keeps this many columns even if that makes its line wrap.
const NARROWEST_NAME: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Number,
    /// A number that stands out unless it is 0.
    Warning,
    /// A C++ name in the last column, which is shortened to fit the terminal.
    Name,
}

/// The cells of one line.
pub(crate) struct Row {
    /// Each ended by a tab, which no printable text has.
    cells: String,
    name: Option<Arc<str>>,
}

impl Default for Row {
    fn default() -> Self {
        Self { cells: String::with_capacity(64), name: None }
    }
}

impl Row {
    pub(crate) fn text(mut self, text: &str) -> Self {
        self.cells.push_str(&printable(text));
        self.cells.push('\t');
        self
    }

    /// Adds a value that is not text from a file, or an empty cell.
    pub(crate) fn value(mut self, value: Option<impl Display>) -> Self {
        let _ = value.map(|value| write!(self.cells, "{value}"));
        self.cells.push('\t');
        self
    }

    /// Ends the row with a long text that other rows share.
    pub(crate) fn name(self, name: &Arc<str>) -> Self {
        let name = match printable(name) {
            Cow::Borrowed(_) => name.clone(),
            Cow::Owned(escaped) => escaped.into(),
        };
        Self { name: Some(name), ..self }
    }

    pub(crate) fn join(self, rest: &Self) -> Self {
        Self { cells: self.cells + &rest.cells, name: rest.name.clone() }
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.split_terminator(['\t']).chain(self.name.as_deref())
    }
}

/// A table that leaves out the columns in which no row has anything.
pub(crate) struct Table {
    columns: Vec<(String, Kind)>,
    /// As last printed. They only grow, and a column of width 0 is left out.
    widths: Vec<usize>,
    page: Vec<Row>,
    indent: usize,
    look: Look,
}

impl Table {
    pub(crate) fn new(columns: &[(&str, Kind)], look: Look) -> Self {
        let columns =
            columns.iter().map(|(title, kind)| (printable(title).into(), *kind)).collect();
        Self { columns, widths: Vec::new(), page: Vec::new(), indent: 0, look }
    }

    pub(crate) fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub(crate) fn push(&mut self, row: Row, out: &mut impl Write) -> io::Result<()> {
        self.page.push(row);
        if self.page.len() < PAGE_ROWS { Ok(()) } else { self.print_page(out) }
    }

    /// Prints what is left. The rows after this start a new table with the same columns.
    pub(crate) fn finish(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.print_page(out)?;
        self.widths.clear();
        Ok(())
    }

    /// Prints a whole table.
    pub(crate) fn print(
        mut self,
        rows: impl IntoIterator<Item = Row>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        rows.into_iter().try_for_each(|row| self.push(row, out))?;
        self.finish(out)
    }

    fn print_page(&mut self, out: &mut impl Write) -> io::Result<()> {
        if self.page.is_empty() {
            return Ok(());
        }
        let mut widths = self.widths.clone();
        widths.resize(self.columns.len(), 0);
        let last = widths.len() - 1;
        for row in &self.page {
            for (index, cell) in row.cells().enumerate().filter(|(_, cell)| !cell.is_empty()) {
                let (title, kind) = &self.columns[index];
                let is_open_ended = index == last && matches!(kind, Kind::Text | Kind::Name);
                let width = if is_open_ended { 0 } else { width_of(cell) };
                widths[index] = widths[index].max(width).max(title.len()).min(MAX_WIDTH);
            }
        }
        let mut line = String::new();
        if widths != self.widths {
            self.widths = widths;
            self.format(self.columns.iter().map(|(title, _)| title.as_str()), true, &mut line);
            out.write_all(line.as_bytes())?;
        }
        for row in std::mem::take(&mut self.page) {
            self.format(row.cells(), false, &mut line);
            out.write_all(line.as_bytes())?;
        }
        Ok(())
    }

    fn format<'a>(&self, cells: impl Iterator<Item = &'a str>, is_title: bool, line: &mut String) {
        line.clear();
        let (mut used, mut gap) = (0, self.indent);
        for ((cell, (_, kind)), &width) in cells.zip(&self.columns).zip(&self.widths) {
            if width == 0 {
                continue;
            }
            let is_number = matches!(kind, Kind::Number | Kind::Warning);
            let cell = match (kind, self.look.width) {
                _ if cell.is_empty() && is_number => "-".into(),
                (Kind::Name, Some(total)) => {
                    shorten(cell, total.saturating_sub(used + gap).max(NARROWEST_NAME))
                }
                _ => cell.into(),
            };
            let style = self.look.style(match kind {
                _ if is_title => Style::new().bold(),
                Kind::Warning if !matches!(&*cell, "0" | "-") => AnsiColor::Red.on_default(),
                _ => Style::new(),
            });
            let own = if *kind == Kind::Name { width } else { width_of(&cell) };
            let padding = width.saturating_sub(own);
            gap += if is_number { padding } else { 0 };
            if !cell.is_empty() {
                line.extend(std::iter::repeat_n(' ', gap));
                match style.is_plain() {
                    true => line.push_str(&cell),
                    false => _ = write!(line, "{style}{cell}{style:#}"),
                }
                (used, gap) = (used + gap + own, 0);
            }
            gap += 2 + if is_number { 0 } else { padding };
        }
        line.push('\n');
    }
}
