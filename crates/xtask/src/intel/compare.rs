//! What must hold for one binary, with IGA and without.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use tempfile::TempDir;

use super::tools::{Tool, Tools, contents, is_zebin_dump, validate};
use crate::tool;

/// What `asm` leaves in the dump of a patch-token program.
const PROGRAM: &str = "device_binary.bin";

/// Tells whether text was compared too. ocloc has none for a device that is newer than it.
pub(super) fn run(tools: &Tools, binary: &Path, patch: Option<&Path>) -> Result<bool> {
    let case = |has_iga| {
        let [ours, theirs] = tools.pair(has_iga);
        anyhow::Ok(Case { ours, theirs, binary, has_iga, scratch: tempfile::tempdir()? })
    };
    case(false)?.run(patch).context("without IGA")?;
    let case = case(true)?;
    let has_text = has_text(&case.dump(case.theirs, &[])?)?;
    if has_text {
        case.run(patch).context("with IGA")?;
    }
    Ok(has_text)
}

fn has_text(dump: &Path) -> Result<bool> {
    Ok(contents(dump)?.keys().any(|name| name.ends_with(".asm")))
}

struct Case<'a> {
    ours: Tool<'a>,
    theirs: Tool<'a>,
    binary: &'a Path,
    has_iga: bool,
    scratch: TempDir,
}

impl Case<'_> {
    fn run(&self, patch: Option<&Path>) -> Result<()> {
        let (our_dump, their_dump) = self.same_dumps(&[])?;
        let original = fs::read(self.binary)?;
        ensure!(fs::read(self.build(self.ours, &our_dump)?)? == original, "the rebuild differs");
        ensure!(
            fs::read(self.build(self.theirs, &our_dump)?)?
                == fs::read(self.build(self.theirs, &their_dump)?)?,
            "ocloc builds something else from our dump than from its own"
        );
        if is_zebin_dump(&our_dump) {
            return self.zebin(&our_dump, &their_dump);
        }
        if let Some(patch) = patch {
            let (_, named) = self.same_dumps(&["-patch", &patch.to_string_lossy()])?;
            ensure!(self.program(self.ours, &named)? == self.program(self.ours, &their_dump)?);
        }
        self.patch_tokens(&our_dump, &their_dump)
    }

    fn patch_tokens(&self, our_dump: &Path, their_dump: &Path) -> Result<()> {
        // Text can lose a bit of Gen9's code, and without text ocloc pads a padded heap again.
        let right = match self.has_iga {
            true => self.program(self.theirs, their_dump)?,
            false => self.program(self.ours, our_dump)?,
        };
        ensure!(self.program(self.ours, their_dump)? == right, "we misread ocloc's dump");

        let (our_unpadded, their_unpadded) = self.same_dumps(&["-ignore_isa_padding"])?;
        let dumps = [our_dump, their_dump, &our_unpadded, &their_unpadded];
        dumps.iter().try_for_each(|dump| edit_token(dump).and_then(|()| self.edit_code(dump)))?;
        let edited = self.program(self.theirs, &their_unpadded)?;
        ensure!(edited != right, "the edits changed nothing");
        for dump in dumps {
            ensure!(self.program(self.ours, dump)? == edited, "the edited programs differ");
        }
        let wrapper = |tool| anyhow::Ok(fs::read(self.build(tool, &their_unpadded)?)?);
        ensure!(wrapper(self.ours)? == wrapper(self.theirs)?, "the edited wrappers differ");
        Ok(())
    }

    fn zebin(&self, our_dump: &Path, their_dump: &Path) -> Result<()> {
        // ocloc 22.43 refuses what a later compiler has written.
        let is_valid = validate(self.binary).is_ok();
        let check = |dump| {
            let zebin = self.build(self.ours, dump)?;
            ensure!(
                sections(&zebin)? == sections(&self.build(self.theirs, their_dump)?)?,
                "the sections differ"
            );
            if is_valid { validate(&zebin) } else { Ok(()) }
        };
        check(their_dump).context("from ocloc's dump")?;
        for dump in [their_dump, our_dump] {
            self.edit_code(dump)?;
            check(dump).context("after an edit")?;
        }
        Ok(())
    }

    /// Dumps with both tools. We must write each file that ocloc writes.
    fn same_dumps(&self, flags: &[&str]) -> Result<(PathBuf, PathBuf)> {
        let (ours, theirs) = (self.dump(self.ours, flags)?, self.dump(self.theirs, flags)?);
        let (our_files, their_files) = (contents(&ours)?, contents(&theirs)?);
        ensure!(!their_files.is_empty() && has_text(&theirs)? == self.has_iga, "ocloc failed");
        for (name, bytes) in &their_files {
            ensure!(our_files.get(name) == Some(bytes), "{name} differs with the flags {flags:?}");
        }
        Ok((ours, theirs))
    }

    fn dump(&self, tool: Tool<'_>, flags: &[&str]) -> Result<PathBuf> {
        let folder = tempfile::tempdir_in(&self.scratch)?.keep();
        tool::bytes(tool.disasm(self.binary, &folder).args(flags))?;
        Ok(folder)
    }

    fn build(&self, tool: Tool<'_>, dump: &Path) -> Result<PathBuf> {
        let out = tempfile::tempdir_in(&self.scratch)?.keep().join("out.bin");
        tool::bytes(&mut tool.asm(dump, &out))?;
        Ok(out)
    }

    fn program(&self, tool: Tool<'_>, dump: &Path) -> Result<Vec<u8>> {
        _ = fs::remove_file(dump.join(PROGRAM));
        self.build(tool, dump)?;
        Ok(fs::read(dump.join(PROGRAM))?)
    }

    /// Puts a `nop` before each kernel's text or, without IGA, a made-up instruction before its bytes.
    fn edit_code(&self, dump: &Path) -> Result<()> {
        for (name, old) in contents(dump)? {
            let is_bytes = name.ends_with("_KernelHeap.dat") || name.starts_with(".text.");
            let first: &[u8] = match self.has_iga {
                true if name.ends_with(".asm") => b"nop\n",
                false if is_bytes => &[1; 16],
                _ => continue,
            };
            fs::write(dump.join(name), [first, &old].concat())?;
        }
        Ok(())
    }
}

/// Changes the first byte of the last token.
fn edit_token(dump: &Path) -> Result<()> {
    let path = dump.join("PTM.txt");
    let text = fs::read_to_string(&path)?;
    let (before, bytes) = text.rsplit_once("\tHex ").context("no token has bytes")?;
    let after = bytes.trim_start_matches(|it: char| it.is_ascii_hexdigit());
    Ok(fs::write(path, format!("{before}\tHex 5a{after}"))?)
}

/// The sections that ocloc's rebuild keeps, without the zeros at their ends, which it may drop.
fn sections(zebin: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let bytes = fs::read(zebin)?;
    let mut sections = Vec::new();
    for section in object::File::parse(&*bytes)?.sections() {
        let (name, data) = (section.name()?, section.data()?);
        if ![".symtab", ".strtab", ".shstrtab"].contains(&name) {
            let end = data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            sections.push((name.into(), data[..end].into()));
        }
    }
    Ok(sections)
}
