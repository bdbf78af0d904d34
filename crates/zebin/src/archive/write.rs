use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{HEADER_END, HEADER_SIZE, MAGIC};
use crate::{Device, Error, ErrorKind};

const MAX_MEMBER_SIZE: u64 = 9_999_999_999;

/// Writes an archive as ocloc does, with each member's contents at a multiple of 8.
///
/// ```
/// use zebin::{Archive, ArchiveWriter};
///
/// # let zebin = std::fs::read("../../fixtures/intel/dg2.zebin")?;
/// let mut writer = ArchiveWriter::new();
/// writer.add(ArchiveWriter::member_name(64, "dg2".parse()?).as_bytes(), &zebin)?;
/// let archive = writer.finish();
/// assert_eq!(Archive::parse(&archive)?.members().next().unwrap()?.name(), b"64.12.55.8");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArchiveWriter {
    file: Vec<u8>,
    padding_count: u32,
}

impl Default for ArchiveWriter {
    fn default() -> Self {
        Self { file: MAGIC.into(), padding_count: 0 }
    }
}

impl ArchiveWriter {
    /// An archive with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name under which the driver looks for a device's code.
    ///
    /// A driver knows no such name for a core alone, which is all that a patch-token program
    /// records. [`Device::usual_version`] is `None` for such a device.
    pub fn member_name(pointer_bits: u32, device: Device) -> String {
        match device.usual_version() {
            Some(version) => format!("{pointer_bits}.{version}"),
            None => format!("{pointer_bits}.{device}"),
        }
    }

    /// Adds a member.
    ///
    /// # Errors
    ///
    /// If its name does not have 1 to 15 bytes, has a slash, or its size has over 10 digits.
    pub fn add(&mut self, name: &[u8], data: &[u8]) -> Result<(), Error> {
        let end = self.file.len() as u64;
        if !(1..16).contains(&name.len())
            || name.contains(&b'/')
            || data.len() as u64 > MAX_MEMBER_SIZE
        {
            return Err(Error::new(end, ErrorKind::UnfitMember));
        }
        if !(end + HEADER_SIZE).is_multiple_of(8) {
            let size = 8 - (end + 2 * HEADER_SIZE) % 8;
            let name = format!("pad_{}", self.padding_count);
            self.append(name.as_bytes(), &[b' '; 8][..size as usize]);
            self.padding_count += 1;
        }
        self.append(name, data);
        Ok(())
    }

    fn append(&mut self, name: &[u8], data: &[u8]) {
        let name_rest = 16 - name.len();
        let fields =
            format!("{:name_rest$}{:<12}{:<6}{:<6}{:<8}{:<10}", "/", 0, 0, 0, 644, data.len());
        for part in [name, fields.as_bytes(), &HEADER_END, data] {
            self.file.extend_from_slice(part);
        }
        self.file.resize(self.file.len().next_multiple_of(2), 0);
    }

    /// The archive.
    pub fn finish(self) -> Vec<u8> {
        self.file
    }
}
