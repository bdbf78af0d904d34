//! What the tests, the benchmarks and the fuzz targets share.

pub mod build;
pub mod edits;
pub mod exercise;
pub mod hsa;
pub mod instructions;
pub mod intel;
pub mod patches;
pub mod programs;

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// The folder of the fixtures.
pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

/// The bytes of a fixture, such as `amd/mixed.so`.
pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixtures().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// What the vendors' tools say about the fixtures: one object for each image.
pub fn expected() -> Vec<serde_json::Value> {
    let lines = fixture("expected.jsonl");
    serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
}

/// Settings for a property test that is quick, and the same on each run.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0x6770_7562_696e);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// One of `files` with a few fields overwritten, and perhaps cut short.
pub fn damaged(files: Vec<Vec<u8>>) -> impl Strategy<Value = Damaged> {
    let value = prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        prop::sample::select(vec![0, 1, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX - 7, u64::MAX])
            .prop_map(|extreme| extreme.to_le_bytes().to_vec()),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..3_u8, value), 1..6);
    (any::<Index>(), edits, prop::option::weighted(0.2, any::<Index>())).prop_map(
        move |(file, edits, cut)| {
            let mut bytes = file.get(&files).clone();
            let len = bytes.len();
            for (index, end, value) in edits {
                // Headers and tables lie at the two ends of a file.
                let at = [
                    index.index(len.min(256)),
                    len - 1 - index.index(len.min(2048)),
                    index.index(len),
                ];
                bytes[at[usize::from(end)]..]
                    .iter_mut()
                    .zip(value)
                    .for_each(|(byte, new)| *byte = new);
            }
            bytes.truncate(cut.map_or(len, |cut| cut.index(len)));
            Damaged(bytes)
        },
    )
}

/// The fixtures with these names, [`damaged`].
pub fn damaged_fixtures(names: &[&str]) -> impl Strategy<Value = Damaged> + use<> {
    damaged(names.iter().map(|name| fixture(name)).collect())
}

/// Bytes that a failing test does not print in full.
#[derive(Clone)]
pub struct Damaged(pub Vec<u8>);

impl std::fmt::Debug for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes that start {}", self.0.len(), gpubin_bytes::Magic::of(&self.0))
    }
}

/// Where `needle` first is in `bytes`.
pub fn position(bytes: &[u8], needle: &[u8]) -> usize {
    bytes.windows(needle.len()).position(|window| window == needle).expect("the needle is there")
}

/// `bytes` with `value` written at `at`.
pub fn patched(bytes: &[u8], at: usize, value: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at..at + value.as_ref().len()].copy_from_slice(value.as_ref());
    bytes
}

/// `bytes` with each copy of `name` replaced by another name of the same length.
pub fn renamed(bytes: &[u8], name: &str, new_name: &str) -> Vec<u8> {
    let places = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(name.as_bytes()));
    assert_eq!(name.len(), new_name.len());
    places.fold(bytes.to_vec(), |bytes, at| patched(&bytes, at, new_name))
}
