//! Writes bundles and offload binaries. The results borrow the payloads that they are made of.
//!
//! ```
//! use offload_bundle::write::{self, BundleWriter, Encoder};
//! use offload_bundle::{Buffer, Bundle, CompressedBundle, Compression};
//!
//! # let path = "../../fixtures/amd/plain.hipfb";
//! let file = std::fs::read(path)?;
//! let mut writer = BundleWriter::from_bundle(&Bundle::parse(&file)?)?;
//! writer.retain(|_, id| id.is_host() || id.triple().ends_with("gfx1100"));
//! let plain = writer.finish()?.to_vec();
//! let small = write::compress(&plain, 3, Compression::Zstd, &mut Encoder::new())?.to_vec();
//!
//! assert_eq!(CompressedBundle::parse(&small)?.bundle(&mut Buffer::new())?.entries().count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod bundle;
mod compressed;

pub use binary::BinaryWriter;
pub use bundle::BundleWriter;
pub use compressed::compress;
pub use gpubin_bytes::{Effort, Encoder, Pieces};
