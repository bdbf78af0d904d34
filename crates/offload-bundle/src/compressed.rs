#[cfg(feature = "alloc")]
use gpubin_bytes::{Buffer, Measured};
use gpubin_bytes::{Compression, Input, Payload, zstd};

#[cfg(feature = "alloc")]
use crate::Bundle;
use crate::{Error, raw};

/// A compressed bundle (CCOB): one plain bundle inside a zlib or zstd stream.
#[derive(Clone, Copy, Debug)]
pub struct CompressedBundle<'a> {
    input: Input<'a>,
    version: u16,
    hash: Hash,
    stream: Input<'a>,
    compression: Compression,
    inflated_size: u64,
}

impl<'a> CompressedBundle<'a> {
    /// The first bytes of a compressed bundle.
    pub const MAGIC: &'static [u8; 4] = b"CCOB";

    /// Reads the compressed bundle at the start of `input`.
    ///
    /// Nothing is inflated, except a version 1 zlib stream, whose end is recorded nowhere.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        const WHAT: &str = "compressed bundle header";
        let input = input.into();
        input.expect_magic(Self::MAGIC, "a compressed bundle")?;
        let header: &raw::CompressedHeader = input.record(0, WHAT)?;
        let (version, at) = (header.version.get(), size_of_val(header) as u64);
        let (sizes_length, total, inflated, hash) = match version {
            1 => {
                let sizes: &raw::CompressedSizesV1 = input.record(at, WHAT)?;
                (size_of_val(sizes), None, sizes.inflated_size.get().into(), sizes.hash)
            }
            2 => {
                let sizes: &raw::CompressedSizesV2 = input.record(at, WHAT)?;
                let total = Some(sizes.total_size.get().into());
                (size_of_val(sizes), total, sizes.inflated_size.get().into(), sizes.hash)
            }
            3 => {
                let sizes: &raw::CompressedSizesV3 = input.record(at, WHAT)?;
                let total = Some(sizes.total_size.get());
                (size_of_val(sizes), total, sizes.inflated_size.get(), sizes.hash)
            }
            _ => return Err(input.unsupported(4, "compressed bundle version", version).into()),
        };
        let compression = match header.method.get() {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            other => return Err(input.unsupported(6, "compression method", other).into()),
        };
        let stream_at = at + sizes_length as u64;
        let total = match total {
            Some(total) if total > stream_at => total,
            Some(total) => return Err(input.invalid(at, "compressed bundle size", total).into()),
            None => stream_at + stream_length(input.skip(stream_at), compression, inflated)?,
        };
        let input = input.slice(0, total, "compressed bundle")?;
        let (stream, hash) = (input.skip(stream_at), Hash(hash));
        Ok(Self { input, version, hash, stream, compression, inflated_size: inflated })
    }

    /// Its bytes, from the magic to its end.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The version of its header: 1, 2 or 3.
    pub fn version(&self) -> u16 {
        self.version
    }

    /// The hash of the inflated bundle, as the header has it.
    pub fn hash(&self) -> Hash {
        self.hash
    }

    /// The plain bundle, still compressed.
    ///
    /// # Errors
    ///
    /// If the stream's framing is damaged, or its inflated size is impossible or past the limits.
    pub fn payload(&self) -> Result<Payload<'a>, Error> {
        let stream = match self.compression {
            Compression::Zstd => zstd::Header::parse(self.stream)?.frame()?,
            _ => self.stream,
        };
        Ok(Payload::compressed(stream, self.compression, self.inflated_size)?)
    }

    /// Inflates the whole bundle. Offsets in it count inflated bytes.
    #[cfg(feature = "alloc")]
    pub fn bundle<'b>(&self, buffer: &'b mut Buffer) -> Result<Bundle<'b>, Error>
    where
        'a: 'b,
    {
        Bundle::parse(self.payload()?.bytes(buffer)?)
    }

    /// Inflates just enough to read the table. The entries give their ids and ranges, but a
    /// payload only if it happens to lie in the part that was inflated.
    #[cfg(feature = "alloc")]
    pub fn table<'b>(&self, buffer: &'b mut Buffer) -> Result<Bundle<'b>, Error>
    where
        'a: 'b,
    {
        use gpubin_bytes::limits::{MAX_BUNDLE_ENTRIES, MAX_ENTRY_ID_LENGTH};
        // The runtime's limit for a table, and the start of the first payload.
        const USUAL: u64 = 2 * 4096;
        const LARGEST: u64 = USUAL + MAX_BUNDLE_ENTRIES * (24 + MAX_ENTRY_ID_LENGTH);

        let (payload, size) = (self.payload()?, self.inflated_size);
        let start = payload.prefix(USUAL, buffer)?;
        let inflated = match Bundle::parse_start(start, size) {
            Ok(_) => start.len(),
            Err(_) => payload.prefix(LARGEST, buffer)?.len(),
        };
        Bundle::parse_start(Input::from(&*buffer).take(inflated), size)
    }
}

#[cfg_attr(not(feature = "alloc"), expect(unused_variables))]
fn stream_length(stream: Input<'_>, compression: Compression, inflated: u64) -> Result<u64, Error> {
    match compression {
        Compression::Zstd => Ok(zstd::Header::parse(stream)?.frame()?.len()),
        #[cfg(feature = "alloc")]
        _ => Ok(Measured::zlib(stream, inflated)?.stored),
        #[cfg(not(feature = "alloc"))]
        _ => {
            Err(stream.unsupported(0, "without `alloc`, zlib in a header of version", 1_u8).into())
        }
    }
}

/// The first eight bytes of the MD5 digest of an inflated bundle.
///
/// Real streams carry no checksum of their own, so this is the only guard against damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hash(pub [u8; 8]);

impl Hash {
    /// The hash of an inflated bundle.
    #[cfg(feature = "verify")]
    pub fn of(inflated: &[u8]) -> Self {
        let digest = <md5::Md5 as md5::Digest>::digest(inflated);
        Self(core::array::from_fn(|index| digest[index]))
    }

    /// Checks that `inflated` has this hash. It takes several times as long as inflating.
    #[cfg(feature = "verify")]
    pub fn verify(self, inflated: Input<'_>) -> Result<(), Error> {
        if Self::of(inflated.bytes()) == self {
            Ok(())
        } else {
            Err(Error::new(inflated.offset(), crate::ErrorKind::WrongHash))
        }
    }
}
