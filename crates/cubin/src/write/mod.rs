//! Writes fatbins. The result borrows each entry that it does not change.
//!
//! ```
//! use cubin::write::{Encoder, FatbinWriter};
//! use cubin::{Compression, Fatbin};
//!
//! # let (old, new) = ("../../fixtures/nvidia/raw.fatbin", "../../fixtures/nvidia/sm_100f.cubin");
//! let (file, cubin) = (std::fs::read(old)?, std::fs::read(new)?);
//! let mut writer = FatbinWriter::from_fatbin(&Fatbin::parse(&file)?)?;
//! writer.remove(0);
//! writer.push(cubin, Some(Compression::Lz4))?;
//! let edited = writer.finish(&mut Encoder::new())?.to_vec();
//!
//! let targets = Fatbin::parse(&edited)?.entries().map(|entry| entry.unwrap().sm().to_string());
//! assert_eq!(targets.collect::<Vec<_>>(), ["sm_90a", "sm_75", "sm_100f"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fatbin;
mod header;

pub use fatbin::FatbinWriter;
pub use gpubin_bytes::{Effort, Encoder, Pieces};
