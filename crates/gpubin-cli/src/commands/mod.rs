//! One module for each command.

pub(crate) mod asm;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod disasm;
pub(crate) mod extract;
pub(crate) mod info;
pub(crate) mod kernels;
pub(crate) mod ls;
pub(crate) mod manual;
pub(crate) mod ocloc;
pub(crate) mod pack;
pub(crate) mod patch;
pub(crate) mod prune;
pub(crate) mod replace;
pub(crate) mod size;

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use gpubin::Place;

use crate::output::table::{Row, Table};
use crate::output::{Output, text};

/// Whether two places are in the same file, or the same member of an archive.
fn is_same_file(one: &Place, other: &Place) -> bool {
    (one.file, &one.member) == (other.file, &other.member)
}

/// A table that starts again, under a heading, for each file or member.
struct TableByFile {
    table: Table,
    current: Option<Arc<Place>>,
}

impl TableByFile {
    fn new(table: Table) -> Self {
        Self { table, current: None }
    }

    fn push(&mut self, place: &Arc<Place>, row: Row, output: &mut Output) -> io::Result<()> {
        if !self.current.as_ref().is_some_and(|current| is_same_file(current, place)) {
            self.table.finish(output)?;
            let gap = if self.current.replace(place.clone()).is_some() { "\n" } else { "" };
            let style = output.look.style(Style::new().underline());
            writeln!(output, "{gap}{style}{}{style:#}", text::printable(&text::full_name(place)))?;
        }
        self.table.push(row, output)
    }

    fn finish(mut self, output: &mut Output) -> io::Result<()> {
        self.table.finish(output)
    }
}
