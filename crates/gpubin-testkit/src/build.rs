//! Files that no tool at hand writes, laid out field by field.

use std::io::Write;

use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

/// A zlib stream or, without its header, raw deflate.
pub fn deflate(bytes: &[u8], has_header: bool) -> Vec<u8> {
    let mut output = vec![0; zlib_rs::compress_bound(bytes.len())];
    let config = zlib_rs::DeflateConfig {
        window_bits: if has_header { 15 } else { -15 },
        ..Default::default()
    };
    zlib_rs::compress_slice(&mut output, bytes, config).0.to_vec()
}

/// A zstd frame that stores `bytes` as they are, in blocks of `block_size`.
pub fn zstd_stored(bytes: &[u8], block_size: usize) -> Vec<u8> {
    let blocks = bytes.chunks(block_size).map(|block| (0, block.len(), block));
    zstd_frame(bytes.len() as u64, blocks.collect())
}

/// A zstd frame of `start` and then zeros, up to `size`. It inflates 32,000-fold.
pub fn zstd_padded(start: &[u8], size: usize) -> Vec<u8> {
    let zeros =
        (start.len()..size).step_by(128 << 10).map(|at| (1, (size - at).min(128 << 10), &[0][..]));
    zstd_frame(size as u64, [(0, start.len(), start)].into_iter().chain(zeros).collect())
}

fn zstd_frame(size: u64, blocks: Vec<(u32, usize, &[u8])>) -> Vec<u8> {
    let mut frame = [&gpubin_bytes::zstd::MAGIC[..], &[0xe0], &size.to_le_bytes()].concat();
    for (index, (kind, size, contents)) in blocks.iter().enumerate() {
        let header = (*size as u32) << 3 | kind << 1 | u32::from(index + 1 == blocks.len());
        frame.extend(header.to_le_bytes()[..3].iter().chain(*contents));
    }
    frame
}

/// A plain bundle with no gaps.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes =
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(entries.len() as u64).to_le_bytes()].concat();
    let mut offset = 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, payload) in entries {
        bytes.extend(
            [offset, payload.len(), id.len()].iter().flat_map(|&it| (it as u64).to_le_bytes()),
        );
        bytes.extend(id.as_bytes());
        offset += payload.len();
    }
    bytes.extend(entries.iter().flat_map(|(_, payload)| *payload));
    bytes
}

/// A compressed bundle around `stream`, with a hash of zeros. Method 0 is zlib and 1 is zstd.
pub fn compressed_bundle(version: u16, method: u16, inflated: u64, stream: &[u8]) -> Vec<u8> {
    let sizes = match version {
        1 => (inflated as u32).to_le_bytes().to_vec(),
        2 => [24 + stream.len() as u32, inflated as u32].map(u32::to_le_bytes).concat(),
        _ => [32 + stream.len() as u64, inflated].map(u64::to_le_bytes).concat(),
    };
    [b"CCOB", &version.to_le_bytes()[..], &method.to_le_bytes(), &sizes, &[0; 8], stream].concat()
}

/// One entry of a fatbin. `inflated` is 0 for a payload that is not compressed.
pub fn fatbin_entry(kind: u16, sm: u32, flags: u64, inflated: u64, payload: &[u8]) -> Vec<u8> {
    let padded = payload.len().next_multiple_of(8);
    let compressed = if inflated == 0 { 0 } else { payload.len() as u64 };
    let first = u64::from(kind) | 0x0101 << 16 | 64 << 32;
    let words =
        [first, padded as u64, compressed, u64::from(sm) << 32, 0, flags | 0x11, 0, inflated];
    let mut entry = [&words.map(u64::to_le_bytes).concat(), payload].concat();
    entry.resize(64 + padded, 0);
    entry
}

/// A fatbin of these entries.
pub fn fatbin(entries: &[Vec<u8>]) -> Vec<u8> {
    let entries = entries.concat();
    [b"\x50\xed\x55\xba\x01\x00\x10\x00", &(entries.len() as u64).to_le_bytes()[..], &entries]
        .concat()
}

/// An offload binary of version 2, whose entries are a target and an image each.
pub fn offload_binary_v2(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = Vec::new();
    let mut heap = vec![0; 32 + 40 * entries.len()];
    for (arch, image) in entries {
        let mut add = |bytes: &[u8]| {
            heap.extend(bytes);
            (heap.len() - bytes.len()) as u64
        };
        let pairs = [("triple\0", "amdgcn-amd-amdhsa"), ("arch\0", arch)]
            .map(|(key, value)| [add(key.as_bytes()), add(value.as_bytes()), value.len() as u64]);
        let strings = add(&pairs.map(|pair| pair.map(u64::to_le_bytes).concat()).concat());
        let kinds = 1 | 4 << 16 | u64::from(image.is_empty()) << 32;
        table.extend([kinds, strings, 2, add(image), image.len() as u64]);
    }
    heap.resize(heap.len().next_multiple_of(8), 0);
    let header = [0x2_ad10_ff10, heap.len() as u64, 32, entries.len() as u64];
    let start: Vec<u8> = header.into_iter().chain(table).flat_map(u64::to_le_bytes).collect();
    crate::patched(&heap, 0, start)
}

/// A MessagePack value.
#[derive(Clone, Debug)]
pub enum Packed<'a> {
    /// An integer.
    Number(usize),
    /// A string.
    Text(&'a str),
    /// An array.
    List(Vec<Packed<'a>>),
    /// A map.
    Map(Vec<(&'a str, Packed<'a>)>),
}

impl Packed<'_> {
    /// Its encoding.
    pub fn bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Number(number) => _ = write_uint(&mut out, *number as u64).unwrap(),
            Self::Text(text) => write_str(&mut out, text).unwrap(),
            Self::List(items) => {
                write_array_len(&mut out, items.len() as u32).unwrap();
                out.extend(items.iter().flat_map(Self::bytes));
            }
            Self::Map(pairs) => {
                write_map_len(&mut out, pairs.len() as u32).unwrap();
                out.extend(
                    pairs
                        .iter()
                        .flat_map(|(key, it)| [Packed::Text(key).bytes(), it.bytes()].concat()),
                );
            }
        }
        out
    }
}

/// A kpack archive with these targets and code objects of `lib/libx.so#0`, stored last first.
pub fn kpack(objects: &[(&str, &[u8])], is_compressed: bool) -> Vec<u8> {
    use Packed::{List, Map, Number, Text};
    let mut file = vec![0; 64];
    let mut blobs = Vec::new();
    if is_compressed {
        file.extend((objects.len() as u32).to_le_bytes());
    }
    for (_, object) in objects.iter().rev() {
        blobs.push(Map(vec![("offset", Number(file.len())), ("size", Number(object.len()))]));
        let frame = zstd_stored(object, 4096);
        let framed = [&(frame.len() as u32).to_le_bytes()[..], &frame].concat();
        file.extend(if is_compressed { &framed } else { *object });
    }
    let targets = objects.iter().enumerate().map(|(index, (target, object))| {
        let ordinal = Number(objects.len() - 1 - index);
        (
            *target,
            Map(vec![
                ("type", Text("hsaco")),
                ("ordinal", ordinal),
                ("original_size", Number(object.len())),
            ]),
        )
    });
    let contents = Map(vec![
        ("group_name", Text("test")),
        ("toc", Map(vec![("lib/libx.so#0", Map(targets.collect()))])),
        ("compression_scheme", Text(if is_compressed { "zstd-per-kernel" } else { "none" })),
        ("blobs", List(blobs)),
        ("zstd_offset", Number(64)),
        ("zstd_size", Number(file.len() - 64)),
    ]);
    let header = [b"KPAK\x01\0\0\0", &(file.len() as u64).to_le_bytes()[..]].concat();
    [crate::patched(&file, 0, header), contents.bytes()].concat()
}

/// A zip archive of these names and contents.
pub fn zip(members: &[(&str, &[u8])], is_deflated: bool) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, contents) in members {
        let method = if is_deflated {
            rawzip::CompressionMethod::DEFLATE
        } else {
            rawzip::CompressionMethod::STORE
        };
        let (mut entry, config) =
            archive.new_file(*name).compression_method(method).start().unwrap();
        let mut checked = config.wrap(std::io::sink());
        checked.write_all(contents).unwrap();
        entry
            .write_all(&if is_deflated { deflate(contents, false) } else { contents.to_vec() })
            .unwrap();
        entry.finish(checked.finish().unwrap().1).unwrap();
    }
    archive.finish().unwrap()
}

/// An x86-64 ELF object with these sections. One without contents has the type `NOBITS`.
pub fn host(sections: &[(&str, Option<&[u8]>)]) -> Vec<u8> {
    let names: String = sections.iter().map(|(name, _)| format!("{name}\0")).collect();
    let names = format!("\0{names}");
    let (mut file, mut table) = (vec![0; 64], vec![0_u64; 8]);
    let mut name_at = 1;
    for (name, contents) in sections {
        let (kind, size) = contents.map_or((8, 4096), |bytes| (1, bytes.len() as u64));
        table.extend([name_at | kind << 32, 2, 0, file.len() as u64, size, 0, 1, 0]);
        file.extend(contents.unwrap_or_default());
        name_at += name.len() as u64 + 1;
    }
    table.extend([3 << 32, 0, 0, file.len() as u64, names.len() as u64, 0, 1, 0]);
    file.extend(names.as_bytes());
    let count = sections.len() as u64 + 2;
    let sizes = 64 << 16 | count << 32 | (count - 1) << 48;
    let header = [0x01_0102_464c_457f, 0, 0x1_003e_0001, 0, 0, file.len() as u64, 64 << 32, sizes];
    file.extend(table.into_iter().flat_map(u64::to_le_bytes));
    crate::patched(&file, 0, header.map(u64::to_le_bytes).concat())
}
