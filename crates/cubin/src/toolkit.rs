//! The notes in which a cubin of ABI 8 names the tools that made it.

use gpubin_bytes::Input;
use zerocopy::little_endian::U32;

use crate::{Error, Sm};

pub(crate) const NOTE_OWNER: &[u8] = b"NVIDIA Corp";
pub(crate) const NOTE_CUDA: u32 = 1000;
pub(crate) const NOTE_TOOL: u32 = 2000;

/// One run of a tool, from `.note.nv.tkinfo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool<'a> {
    /// Such as `ptxas`.
    pub name: &'a [u8],
    /// Its release.
    pub version: &'a [u8],
    /// Its build.
    pub branch: &'a [u8],
    /// Its command line.
    pub arguments: &'a [u8],
}

impl<'a> Tool<'a> {
    pub(crate) fn parse(note: Input<'a>) -> Result<Self, Error> {
        let words: &[U32; 6] = note.record(0, "toolkit note")?;
        let strings = note.skip(size_of_val(words) as u64);
        let string = |index: usize| strings.c_str(words[index].get().into(), "toolkit string");
        Ok(Self {
            name: string(2)?,
            version: string(3)?,
            branch: string(4)?,
            arguments: string(5)?,
        })
    }

    /// Finds the notes without the section table, which is at the far end of a cubin.
    pub(crate) fn search(start: Input<'a>) -> impl Iterator<Item = Self> {
        const TYPE_AND_OWNER: &[u8] = b"\xd0\x07\0\0NVIDIA Corp\0";
        memchr::memmem::find_iter(start.bytes(), TYPE_AND_OWNER)
            .map_while(move |at| Self::parse(start.skip((at + TYPE_AND_OWNER.len()) as u64)).ok())
    }

    /// The architecture on the command line: the only place where a cubin has the suffix `f`.
    pub fn sm(&self) -> Option<Sm> {
        let mut words = str::from_utf8(self.arguments).ok()?.split([' ', '=']);
        words.find(|word| matches!(*word, "-arch" | "--arch" | "--gpu-name"))?;
        words.next()?.parse().ok()
    }
}
