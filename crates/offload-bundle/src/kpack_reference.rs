use gpubin_bytes::msgpack::Reader;
use gpubin_bytes::{Input, UntilError};

use crate::Error;

/// What a library keeps in `.rocm_kpack_ref` once its device code has moved to kpack archives.
#[derive(Clone, Copy, Debug)]
pub struct KpackReference<'a> {
    name: &'a [u8],
    paths: Reader<'a>,
    path_count: u32,
}

impl<'a> KpackReference<'a> {
    /// Reads the section's contents.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        const WHAT: &str = "kpack reference";
        let map = Reader::new(input);
        let name = map.require("kernel_name", WHAT)?.str("kernel_name")?;
        let mut paths = map.require("kpack_search_paths", WHAT)?;
        let path_count = paths.array("kpack_search_paths")?;
        Ok(Self { name, paths, path_count })
    }

    /// The library's name in the archives, without the `#` and the bundle's number.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Where the archives are, relative to the library. `@GFXARCH@` stands for the processor.
    pub fn search_paths(&self) -> impl Iterator<Item = Result<&'a [u8], Error>> + use<'a> {
        let (mut reader, mut remaining) = (self.paths, 0..self.path_count);
        UntilError::new(move || {
            Ok(remaining.next().map(|_| reader.str("search path")).transpose()?)
        })
    }
}
