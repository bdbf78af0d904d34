//! AMD GPU processors and target ids, and which code runs on which processor.
//!
//! ```
//! use gfx_target::{Processor, TargetId};
//!
//! let device = TargetId::parse("gfx942:sramecc+:xnack-")?;
//! assert!(TargetId::parse("gfx942")?.runs_on(&device));
//! assert!(TargetId::parse("gfx9-4-generic")?.runs_on(&device));
//! assert!(!TargetId::parse("gfx942:xnack+")?.runs_on(&device));
//! assert_eq!(Processor::from_machine(0x4c), device.processor());
//! # Ok::<(), gfx_target::Error>(())
//! ```
//!
//! A [`TargetId`] may name a processor or a feature that this crate has never heard of. It still
//! parses, prints and compares.

#![no_std]
#![forbid(unsafe_code)]

mod processor;
mod table;
mod target_id;

pub use processor::{Processor, Version};
pub use target_id::{Error, SPIRV, TargetId};
