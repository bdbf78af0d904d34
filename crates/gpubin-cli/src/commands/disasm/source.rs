//! `gpubin disasm --source`.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpubin::gcn_asm::{Source, SourcePiece};
use gpubin::{Code, Disassembly, Image};

use super::{name_of, write_pieces};
use crate::Status;
use crate::args::Selection;
use crate::filter::Names;
use crate::output::Output;
use crate::scan::{self, Chunk, Failure, Visitor};

/// Counts the AMD code objects, and hands on the name and the bytes of one.
struct OneCodeObject(AtomicUsize);

impl Visitor for OneCodeObject {
    type Row = (String, Vec<u8>);

    fn lists(&self) -> &'static str {
        "AMD code objects"
    }

    fn reads(&self, _: &Image) -> bool {
        true
    }

    fn visit(
        &self,
        image: &Image,
        code: Option<Code<'_>>,
        _: &mut Names,
        out: &mut Chunk<Self::Row>,
    ) -> Result<(), Failure> {
        let Some(code) = code else { return Ok(()) };
        if matches!(code.disassembly()?, Some(Disassembly::Listing(_))) {
            out.listed += 1;
            if self.0.fetch_add(1, Ordering::Relaxed) == 0 {
                out.rows.push((name_of(image), code.bytes().to_vec()));
            }
        }
        Ok(())
    }
}

/// Nothing is printed until the one code object is known to have a source form.
pub(super) fn run(selection: &Selection, mut output: Output) -> io::Result<Status> {
    let (visitor, mut found) = (OneCodeObject(0.into()), None);
    let keep = |row, _: &mut Output| {
        found = Some(row);
        Ok(())
    };
    let sources = gpubin::sources(&selection.paths);
    let tally = scan::run(selection, sources, &visitor, &mut output, keep)?;
    if let count @ 2.. = visitor.0.into_inner() {
        return Err(io::Error::other(format!(
            "--source takes one code object, and {count} are selected: pick one with --image or --target"
        )));
    }
    if let Some((name, bytes)) = found {
        let source =
            Source::parse(&bytes).map_err(|error| io::Error::other(format!("{name}: {error}")))?;
        write_pieces(source.pieces(), SourcePiece::write, selection.threads(), &mut output)?;
    }
    tally.finish(selection, output)
}
