use gpubin_bytes::{Compression, Encoder, Input, Pieces, limits};
use zerocopy::IntoBytes;
use zerocopy::little_endian::U32;

use crate::{CompressedBundle, Error, ErrorKind, Hash, raw};

/// A compressed bundle (CCOB) around the plain bundle `plain`.
///
/// A runtime reads only the header versions and the methods of its time, so take both from the
/// bundle that this one replaces.
///
/// # Errors
///
/// If `version` is not 1, 2 or 3, if `compression` is not zlib or zstd, or if the bundle has 4 GiB
/// or more and the version is not 3.
pub fn compress(
    plain: &[u8],
    version: u16,
    compression: Compression,
    encoder: &mut Encoder,
) -> Result<Pieces<'static>, Error> {
    let method: u16 = match compression {
        Compression::Zlib => 0,
        Compression::Zstd => 1,
        other => return Err(Error::new(6, ErrorKind::WrongCompression(other))),
    };
    if !(1..=3).contains(&version) {
        return Err(Input::default().unsupported(4, "compressed bundle version", version).into());
    }
    let header = raw::CompressedHeader {
        magic: *CompressedBundle::MAGIC,
        version: version.into(),
        method: method.into(),
    };
    let stream = encoder.compress(compression, plain)?;
    let (inflated, Hash(hash)) = (plain.len() as u64, Hash::of(plain));
    let total = |sizes: usize| (size_of_val(&header) + sizes + stream.len()) as u64;

    let mut bundle = Pieces::from(header.as_bytes().to_vec());
    bundle.push(match version {
        1 => raw::CompressedSizesV1 { inflated_size: narrow(inflated)?, hash }.as_bytes().to_vec(),
        2 => {
            let total_size = narrow(total(size_of::<raw::CompressedSizesV2>()))?;
            raw::CompressedSizesV2 { total_size, inflated_size: narrow(inflated)?, hash }
                .as_bytes()
                .to_vec()
        }
        _ => {
            let total_size = total(size_of::<raw::CompressedSizesV3>()).into();
            raw::CompressedSizesV3 { total_size, inflated_size: inflated.into(), hash }
                .as_bytes()
                .to_vec()
        }
    });
    bundle.push(stream);
    Ok(bundle)
}

fn narrow(size: u64) -> Result<U32, Error> {
    limits::check(size, u32::MAX.into(), "the size in a compressed bundle before version 3", 8)?;
    Ok((size as u32).into())
}
