use alloc::vec::Vec;

use gpubin_bytes::Pieces;
use zerocopy::IntoBytes;

use crate::{BinaryEntry, Error, OffloadBinary, raw};

const ALIGNMENT: u64 = 8;

/// Drops and replaces the images of an offload binary. Its strings stay as they are.
#[derive(Clone, Debug)]
pub struct BinaryWriter<'a> {
    binary: OffloadBinary<'a>,
    /// `None` for an entry that is dropped.
    entries: Vec<Option<(BinaryEntry<'a>, Pieces<'a>)>>,
    /// Where the tables end and the first image starts.
    images_at: u64,
    is_edited: bool,
}

impl<'a> BinaryWriter<'a> {
    /// The entries of `binary`. With no edit, it writes the same bytes.
    pub fn from_binary(binary: &OffloadBinary<'a>) -> Result<Self, Error> {
        let (mut entries, mut images_at) = (Vec::new(), binary.input().len());
        for entry in binary.entries() {
            let image = entry.payload()?;
            if !image.is_empty() {
                images_at = images_at.min(entry.raw.image_offset.get());
            }
            entries.push(Some((entry, image.bytes().into())));
        }
        Ok(Self { binary: *binary, entries, images_at, is_edited: false })
    }

    /// Drops each entry that `is_wanted` does not pick. No index changes.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(usize, &BinaryEntry<'a>) -> bool) {
        for (index, entry) in self.entries.iter_mut().enumerate() {
            self.is_edited |= entry.take_if(|(entry, _)| !is_wanted(index, entry)).is_some();
        }
    }

    /// Gives an entry a new image, unless it was dropped.
    ///
    /// # Panics
    ///
    /// If there never was an entry with this index.
    pub fn replace(&mut self, index: usize, image: impl Into<Pieces<'a>>) {
        if let Some((_, old)) = &mut self.entries[index] {
            *old = image.into();
            self.is_edited = true;
        }
    }

    /// The binary, or no bytes if no entry is left.
    ///
    /// # Errors
    ///
    /// If a table or a string lies after an image, which no version of LLVM writes.
    pub fn finish(self) -> Result<Pieces<'a>, Error> {
        let input = self.binary.input();
        if !self.is_edited {
            return Ok(input.bytes().into());
        }
        let head = input.take(self.images_at);
        let mut header: raw::BinaryHeader = *head.record(0, "offload binary header")?;
        let (mut rows, mut images) = (Vec::new(), Pieces::new());
        for (entry, image) in self.entries.into_iter().flatten() {
            let within_head = OffloadBinary { input: head, ..self.binary };
            BinaryEntry { binary: within_head, ..entry }
                .strings()?
                .try_for_each(|pair| pair.map(drop))?;
            let (image_offset, image_size) =
                ((head.len() + images.len()).into(), image.len().into());
            rows.push(raw::BinaryEntry { image_offset, image_size, ..*entry.raw });
            images.append(image);
        }
        if rows.is_empty() {
            return Ok(Pieces::new());
        }
        header.size.set((head.len() + images.len()).next_multiple_of(ALIGNMENT));
        if self.binary.version() >= 2 {
            header.entries.set(rows.len() as u64);
        }
        let (at, rows) = (header.entries_offset.get(), rows.as_bytes());
        head.slice(at, rows.len() as u64, "offload binary entry")?;
        let mut tables = head.bytes().to_vec();
        tables[at as usize..][..rows.len()].copy_from_slice(rows);
        tables[..size_of_val(&header)].copy_from_slice(header.as_bytes());

        let mut binary = Pieces::from(tables);
        binary.append(images);
        binary.pad_to(header.size.get());
        Ok(binary)
    }
}
