//! Calls all that a crate can read on any bytes, and checks what must hold whatever they are.
//!
//! The property tests and the fuzz targets both come here.

use std::hint::black_box;

use gpubin_bytes::{Buffer, Compression, Input, Measured, Payload, msgpack};

use crate::build;

/// Inflating more than this makes a fuzzer slow, and shows nothing new.
const LARGEST_PAYLOAD: u64 = 4 << 20;

fn consume<T>(items: impl IntoIterator<Item = T>) {
    items.into_iter().for_each(|item| drop(black_box(item)));
}

/// A view must be the very bytes of the file that its offset says.
fn assert_in_place(view: Input<'_>, file: &[u8]) {
    if !view.is_empty() {
        let place = &file[view.offset() as usize..][..view.bytes().len()];
        assert!(std::ptr::eq(place, view.bytes()));
    }
}

/// A payload must have its declared size, and begin with its prefix.
fn inflate(payload: Payload<'_>) -> Option<Vec<u8>> {
    if payload.stream().size() > LARGEST_PAYLOAD {
        return None;
    }
    let mut buffer = Buffer::new();
    let start = payload.prefix(payload.size() / 3, &mut buffer).map(|it| it.bytes().to_vec());
    let whole = payload.bytes(&mut buffer).ok()?.bytes().to_vec();
    assert_eq!(whole.len() as u64, payload.size());
    assert!(start.is_err() || start.is_ok_and(|start| whole.starts_with(&start)));
    Some(whole)
}

/// The codecs and the MessagePack cursor.
pub fn bytes(file: &[u8]) {
    let input = Input::new(file);
    let zstd = Measured::zstd(input, &mut Buffer::new()).map(|it| (it, Compression::Zstd));
    let zlib = Measured::zlib(input, LARGEST_PAYLOAD).map(|it| (it, Compression::Zlib));
    for (measured, compression) in zstd.into_iter().chain(zlib) {
        consume(
            Payload::compressed(input.take(measured.stored), compression, measured.size)
                .map(inflate),
        );
    }
    for compression in [Compression::Lz4, Compression::Deflate] {
        consume(Payload::compressed(input, compression, 3 * input.len()).map(inflate));
    }
    let mut reader = msgpack::Reader::new(input);
    let mut tokens = reader;
    if reader.skip().is_ok() {
        while tokens.offset() < reader.offset() {
            tokens.token().expect("what can be skipped can be read");
        }
        assert_eq!(tokens.offset(), reader.offset());
    }
}

/// `elf-sections`.
pub fn elf(file: &[u8]) {
    let Ok(elf) = elf_sections::Elf::parse(file) else { return };
    assert_eq!(elf.sections().count(), elf.section_count() as usize);
    assert!(
        elf.size(|_| true).is_err()
            || elf.size(|_| true).is_ok_and(|size| size <= file.len() as u64)
    );
    for section in elf.sections() {
        assert!(
            section.name().is_err()
                || section.name().is_ok_and(|it| it.is_empty() || section.is_named(it))
        );
        section.data().into_iter().for_each(|data| assert_in_place(data, file));
        consume(section.relocations().into_iter().flatten().take(64));
    }
    elf.segments().flat_map(|segment| segment.data()).for_each(|data| assert_in_place(data, file));
    elf.notes().flatten().for_each(|note| assert_in_place(note.data, file));
    for symbol in elf.symbols().into_iter().chain(elf.dynamic_symbols()).flat_map(|it| it.iter()) {
        consume(symbol.name());
        symbol.data(&elf).into_iter().for_each(|data| assert_in_place(data, file));
    }
}

/// `gfx-target`, and the other things that people type.
pub fn target(text: &[u8]) {
    let Ok(text) = str::from_utf8(text) else { return };
    for id in
        gfx_target::TargetId::parse(text).into_iter().chain(gfx_target::TargetId::from_triple(text))
    {
        let printed = id.to_string();
        assert_eq!(gfx_target::TargetId::parse(&printed).map(|it| it.to_string()), Ok(printed));
    }
    if let Ok(sm) = text.parse::<cubin::Sm>() {
        assert_eq!(sm.to_string().parse(), Ok(sm));
    }
    consume(text.parse::<gpubin_scan::Target>());
    // A URI is only parsed here: no file is opened until a walk starts.
    consume(gpubin_scan::sources([format!("file://{text}")]));
}

/// `offload-bundle`.
pub fn bundle(file: &[u8]) {
    use offload_bundle::{Bundle, Container, Kpack, KpackReference, TextBundle};
    fn plain(bundle: Bundle<'_>, file: &[u8]) {
        let mut payloads: Vec<_> = bundle.entries().flat_map(|entry| entry.payload()).collect();
        payloads.retain(|payload| !payload.is_empty());
        payloads.sort_by_key(|payload| payload.offset());
        payloads.iter().for_each(|payload| assert_in_place(*payload, file));
        assert!(
            payloads.windows(2).all(|pair| pair[0].offset() + pair[0].len() <= pair[1].offset())
        );
        consume(bundle.entries().map(|entry| entry.id().target()));
    }
    for container in offload_bundle::find(file).into_iter().flatten().flatten() {
        match container {
            Container::Bundle(bundle) => plain(bundle, file),
            Container::Compressed(compressed) => {
                let Some(inflated) = compressed.payload().ok().and_then(inflate) else { continue };
                consume(compressed.table(&mut Buffer::new()).map(|table| table.entries().count()));
                Bundle::parse(&inflated).into_iter().for_each(|bundle| plain(bundle, &inflated));
            }
            Container::Binary(binary) => binary.entries().for_each(|entry| {
                entry.payload().into_iter().for_each(|payload| assert_in_place(payload, file));
                consume(entry.strings().into_iter().flatten());
            }),
            _ => {}
        }
    }
    let parts = TextBundle::parse(file).into_iter().flat_map(|bundle| bundle.entries());
    parts.flatten().for_each(|part| assert_in_place(part.text, file));
    consume(KpackReference::parse(file).into_iter().flat_map(|it| it.search_paths()));
    if let Ok(kpack) = Kpack::parse(file) {
        consume(
            kpack.entries().into_iter().flatten().flatten().flat_map(|it| it.payload).map(inflate),
        );
    }
}

/// `hsaco`.
pub fn hsaco(file: &[u8]) {
    consume(hsaco::Metadata::new(file).kernels().flatten().map(|it| it.arguments().count()));
    let Ok(object) = hsaco::CodeObject::parse(file) else { return };
    consume(object.target());
    gcn_asm::Listing::new(&object).iter().for_each(crate::instructions::write);
    if let Ok(source) = gcn_asm::Source::new(&object) {
        let mut text = Vec::new();
        source.pieces().take(8).for_each(|piece| piece.write(&mut text));
        assert!(text.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n')));
    }
    consume(object.metadata().flatten().map(|note| (note.version(), note.target())));
    let Ok(kernels) = object.kernels() else { return };
    assert!(kernels.len() >= object.kernel_metadata().count());
    for kernel in kernels {
        kernel.code().into_iter().for_each(|code| assert_in_place(code, file));
        consume(kernel.metadata().arguments());
        if let Some(hsaco::Descriptor::Current(descriptor)) = kernel.descriptor() {
            consume(descriptor.preloaded_dwords());
        }
    }
}

/// `cubin`: a cubin, or PTX.
pub fn cubin(file: &[u8]) {
    consume(cubin::ptx::Header::parse(file));
    consume(cubin::Cubin::sm_from_start(file.into()));
    let Ok(cubin) = cubin::Cubin::parse(file) else { return };
    black_box((cubin.sm().ok(), cubin.virtual_sm().ok(), cubin.toolkit().ok(), cubin.size().ok()));
    consume(cubin.attributes().flatten().map(|attribute| attribute.value()));
    consume(cubin.compatibility());
    for kernel in cubin.kernels().unwrap_or_default().iter().take(16) {
        assert_in_place(kernel.function().code(), file);
        consume(kernel.attributes().map(|attribute| attribute.expect("it was checked").value()));
        // Reading one kernel alone gives what reading them all does.
        let alone = cubin.describe(*kernel.function()).expect("it was read among the others");
        let values = |it: &cubin::Kernel<'_>| {
            (it.registers(), it.shared_bytes(), it.stack_bytes(), it.parameters())
        };
        assert_eq!(values(&alone), values(kernel));
    }
}

/// `cubin`: fatbins, bare or in a host file.
pub fn fatbin(file: &[u8]) {
    let found = cubin::find(file).into_iter().flatten().flatten();
    for fatbin in found.chain(cubin::Fatbin::parse_truncated(file)) {
        assert_in_place(fatbin.input(), file);
        for entry in fatbin.entries() {
            match entry {
                Ok(entry) => {
                    black_box((entry.identifier().ok(), entry.options().ok()));
                    consume(entry.payload().map(inflate));
                }
                Err(error) => {
                    consume(fatbin.after_damage(error.offset()).map(|it| it.entries().count()))
                }
            }
        }
    }
}

/// The walk, through any container to the details of each kernel.
pub fn scan(file: &[u8]) {
    walk(file);
    // Damage alone hardly ever leaves a stream that inflates, to a size that is stated twice.
    if file.len() % 4 == 3 {
        let frame = build::zstd_stored(file, 4096);
        let size = file.len() as u64;
        let fatbin = build::fatbin(&[build::fatbin_entry(2, 86, 0x8000, size, &frame)]);
        walk(&[build::compressed_bundle(3, 1, size, &frame), fatbin, frame].concat());
    }
}

fn walk(file: &[u8]) {
    let mut buffer = Buffer::new();
    let mut next_id = 0;
    for unit in gpubin_scan::Walk::bytes("file", file) {
        let unit = match unit {
            Ok(unit) => unit,
            Err(error) => {
                assert!(error.to_string().starts_with("file: "));
                assert!(error.offset().is_some() || error.is_notice());
                continue;
            }
        };
        for image in unit.images() {
            assert_eq!(image.id, next_id);
            assert!(image.offset.is_none_or(|at| at + image.stored_size <= file.len() as u64));
            next_id += 1;
        }
        if unit.size() > LARGEST_PAYLOAD {
            continue;
        }
        for code in unit.load(&mut buffer).into_iter().flatten() {
            if let (Some(at), None) = (code.image().offset, code.image().compression) {
                assert_eq!(code.bytes(), &file[at as usize..][..code.image().size as usize]);
            }
            consume(code.details());
            consume(code.for_each_kernel(|kernel, details| {
                consume(gpubin_scan::demangle(kernel.name));
                details.read().map(drop)
            }));
        }
    }
}

/// Asks each question about a file. Its parts must add up, and it must not differ from itself.
pub fn survey(file: &[u8]) {
    use gpubin_scan::{Detail, Survey, Walk};
    let survey = || Survey::new(Walk::bytes("file", file)).threads(std::num::NonZeroUsize::MIN);
    if Walk::bytes("file", file).flatten().any(|unit| unit.size() > LARGEST_PAYLOAD) {
        return;
    }
    assert_eq!(survey().sizes(Detail::Kernels).answer.total().stored, file.len() as u64);
    let inventory = survey().inventory_with_code().answer;
    assert!(inventory.diff(&inventory).changes.is_empty());
    survey().check(&["sm_86", "gfx90a", "dg2"].map(|gpu| gpu.parse().expect("a known GPU")));
}
