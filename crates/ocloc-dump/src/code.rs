//! A kernel's code as text and as bytes, and the choice between the two.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use md5::{Digest, Md5};

use crate::manifest::{Entries, Key, Manifest};
use crate::names::MANIFEST;
use crate::text::{self, Line, Lines};
use crate::{Device, Dump, Error, ErrorKind, Folder, Isa, IsaError, Options, folder};

/// The names of the two files.
pub(crate) struct CodeFiles {
    pub(crate) text: String,
    pub(crate) bytes: String,
}

/// Code on its way into a dump.
pub(crate) struct DumpedCode<'a> {
    bytes: &'a [u8],
    text: Option<Result<String, IsaError>>,
    pub(crate) entries: Entries,
}

/// Code that was read from a dump.
pub(crate) enum Code<'a> {
    Bytes(Cow<'a, [u8]>),
    Assembled(Vec<u8>),
}

impl Code<'_> {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Assembled(bytes) => bytes,
        }
    }
}

/// An [`Isa`], and the device that it is to translate for.
pub(crate) struct Translator<'a> {
    isa: Option<&'a dyn Isa>,
    device: Option<Device>,
}

impl<'a> Translator<'a> {
    /// The flag can refine the device that the binary records, but not contradict it.
    pub(crate) fn new(
        recorded: Option<Device>,
        options: &Options<'a>,
        warnings: &mut Vec<String>,
    ) -> Self {
        let device = match (recorded.filter(|it| it.iga_generation().is_some()), options.device) {
            (Some(recorded), Some(given)) if recorded.core() != given.core() => {
                warnings.push(format!("-device {given} is not used: the binary is for {recorded}"));
                Some(recorded)
            }
            (Some(recorded), Some(given)) => Some(recorded.or(given)),
            _ => options.device.or(recorded),
        };
        Self { isa: options.isa, device }
    }

    fn tools(&self) -> Result<(&'a dyn Isa, Device), IsaError> {
        let isa = self.isa.ok_or(
            "text needs Intel's IGA library: install libigc-tools on Debian or Ubuntu, and build \
             with the feature `iga`",
        )?;
        Ok((isa, self.device.ok_or("the binary does not name its device: give -device")?))
    }

    /// The text of `code`, to lie beside a file of `bytes`.
    pub(crate) fn dump<'b>(&self, code: &[u8], bytes: &'b [u8]) -> DumpedCode<'b> {
        let text =
            self.isa.map(|_| self.tools().and_then(|(isa, device)| isa.disassemble(device, code)));
        let mut entries = Entries::new();
        if let Some(Ok(text)) = &text {
            entries.insert(Key::Text, text_digest(text.as_bytes()));
            entries.insert(Key::Bytes, Md5::digest(bytes).to_vec());
        }
        DumpedCode { bytes, text, entries }
    }

    fn assemble(&self, text: &[u8], file: &str) -> Result<Vec<u8>, Error> {
        let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'\r').collect();
        self.tools().and_then(|(isa, device)| isa.assemble(device, &text)).map_err(|error| {
            Error::from(ErrorKind::Isa(error.message)).in_file(file).in_line(error.line)
        })
    }
}

/// Where the code of a dump comes from.
pub(crate) struct CodeSource<'a> {
    pub(crate) folder: &'a dyn Folder,
    pub(crate) manifest: &'a Manifest,
    pub(crate) translator: Translator<'a>,
}

/// A kernel's code before the assembler has run, so that threads start only if there is work.
pub(crate) enum Choice<'a> {
    Bytes(Cow<'a, [u8]>),
    Text(Vec<u8>),
    /// ocloc's dumps have no digests, so the two must agree.
    Either(Vec<u8>, Cow<'a, [u8]>),
}

impl Choice<'_> {
    /// About how many bytes of code the assembler is to make.
    pub(crate) fn size_to_assemble(&self) -> usize {
        const TEXT_PER_BYTE: usize = 6;
        match self {
            Self::Bytes(_) => 0,
            Self::Text(text) | Self::Either(text, _) => text.len() / TEXT_PER_BYTE,
        }
    }
}

impl<'a> CodeSource<'a> {
    /// Takes whichever of the text and the bytes was edited. If neither was, it takes the bytes,
    /// because text does not show every bit. `line` is the one that asks for these files.
    pub(crate) fn choose(
        &self,
        stem: &str,
        files: &CodeFiles,
        line: Line<'_>,
    ) -> Result<Choice<'a>, Error> {
        let bytes = folder::read(self.folder, &files.bytes)?;
        let Some(text) = folder::read(self.folder, &files.text)? else {
            let missing = || line.missing(format!("{} (or {})", files.bytes, files.text));
            return bytes.map(Choice::Bytes).ok_or_else(missing);
        };
        let text = text::decode(&text);
        let Some(bytes) = bytes else { return Ok(Choice::Text(text.into_owned())) };
        match self.manifest.get(stem, Key::Text).zip(self.manifest.get(stem, Key::Bytes)) {
            None => Ok(Choice::Either(text.into_owned(), bytes)),
            Some((digest, _)) if text_digest(&text) == digest => Ok(Choice::Bytes(bytes)),
            Some((_, digest)) if Md5::digest(&bytes)[..] == *digest => {
                Ok(Choice::Text(text.into_owned()))
            }
            Some(_) => {
                Err(Error::from(ErrorKind::BothChanged(files.bytes.clone())).in_file(&files.text))
            }
        }
    }

    /// `is_original` may know by other means that bytes are unedited, which lets text overrule them.
    pub(crate) fn resolve(
        &self,
        choice: Choice<'a>,
        files: &CodeFiles,
        is_original: impl FnOnce(&[u8]) -> bool,
    ) -> Result<Code<'a>, Error> {
        let (text, bytes) = match choice {
            Choice::Bytes(bytes) => return Ok(Code::Bytes(bytes)),
            Choice::Text(text) => (text, None),
            Choice::Either(text, bytes) => (text, Some(bytes)),
        };
        let assembled = self.translator.assemble(&text, &files.text)?;
        match bytes {
            Some(bytes) if instructions(&bytes) == instructions(&assembled) => {
                Ok(Code::Bytes(bytes))
            }
            Some(bytes) if !is_original(&bytes) => {
                Err(Error::from(ErrorKind::Disagreement(files.bytes.clone())).in_file(&files.text))
            }
            _ => Ok(Code::Assembled(assembled)),
        }
    }
}

/// Adds code to a dump, with one warning for all kernels that lack text for the same cause.
#[derive(Default)]
pub(crate) struct CodeSink {
    pub(crate) manifest: Manifest,
    failures: BTreeMap<String, (String, usize)>,
}

impl CodeSink {
    pub(crate) fn add<'a>(
        &mut self,
        stem: String,
        files: CodeFiles,
        code: DumpedCode<'a>,
        dump: &mut Dump<'a>,
    ) {
        match code.text {
            Some(Ok(text)) => dump.add(files.text, text.into_bytes()),
            Some(Err(error)) => {
                self.failures.entry(error.message).or_insert((files.text.clone(), 0)).1 += 1;
                dump.obsolete.push(files.text);
            }
            None => dump.obsolete.push(files.text),
        }
        dump.add(files.bytes, code.bytes);
        self.manifest.add(stem, code.entries);
    }

    /// Adds the manifest and the index file.
    pub(crate) fn finish(self, index: &'static str, text: Vec<u8>, dump: &mut Dump<'_>) {
        dump.add(MANIFEST, self.manifest.to_text(index));
        dump.finish(index, text);
        for (cause, (first, count)) in self.failures {
            dump.warnings.push(match count {
                1 => format!("{first} is left out: {cause}"),
                _ => format!("{count} .asm files are left out: {cause}"),
            });
        }
    }
}

/// Line ends, blank lines and indentation make no edit.
fn text_digest(text: &[u8]) -> Vec<u8> {
    let lines = Lines::new("", text);
    let digest = lines.fold(Md5::new(), |it, line| it.chain_update(line.text).chain_update("\n"));
    digest.finalize().to_vec()
}

/// Code without the zeros that pad it. No instruction is all zeros, but one may end in some.
pub(crate) fn instructions(code: &[u8]) -> &[u8] {
    /// Bit 29 of an instruction, in every generation.
    const COMPACTED: u8 = 0x20;
    let used = code.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let mut end = 0;
    while end < used {
        end += if code.get(end + 3).is_some_and(|byte| byte & COMPACTED != 0) { 8 } else { 16 };
    }
    &code[..end.min(code.len())]
}
