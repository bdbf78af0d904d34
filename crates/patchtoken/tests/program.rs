//! Expected values are those of the sources in `fixtures/intel/src`, and of `ocloc disasm -patch`.

use gpubin_testkit::intel::{self, PROGRAMS};
use gpubin_testkit::{damaged_fixtures, fixture, patched, position, seeded};
use patchtoken::payload::Payload;
use patchtoken::write::{KernelBuilder, ProgramBuilder, TokenBuilder, WrapperBuilder};
use patchtoken::{ArgumentKind, ErrorKind, Part, Program, Token, TokenKind, Value, Wrapper};
use proptest::prelude::*;

fn program(file: &[u8]) -> Program<'_> {
    Program::parse(file)
        .unwrap_or_else(|_| Wrapper::parse(file).unwrap().program().unwrap().unwrap())
}

#[test]
fn kernels_have_the_resources_of_their_source() {
    let file = fixture("intel/skl.bin");
    let kernels: Vec<_> = program(&file).kernels().collect();
    let sizes: Vec<_> = kernels.iter().map(|it| (it.name(), it.code().len())).collect();
    assert_eq!(sizes, [(&b"scale"[..], 240), (b"mirror", 496), (b"tally", 392)]);
    let [scale, mirror, tally] = [0, 1, 2].map(|index| kernels[index].resources().unwrap());
    assert_eq!(
        (scale.grf_count, scale.simd_width, scale.argument_bytes),
        (Some(128), Some(32), 96)
    );
    assert_eq!((scale.required_group_size, mirror.required_group_size), (None, Some([8, 8, 1])));
    assert_eq!((mirror.slm_bytes, mirror.barrier_count), (256, Some(1)));
    // 512 integers for each of 16 lanes, in scratch here and in a global buffer on DG2.
    assert_eq!((tally.scratch_bytes, tally.private_bytes), (512 * 4 * 16, 0));
    let tally = program(&fixture("intel/dg2.gen")).kernels().last().unwrap().resources().unwrap();
    assert_eq!((tally.scratch_bytes, tally.private_bytes), (0, 512 * 4 * 16));
}

#[test]
fn arguments_are_gathered_from_their_tokens() {
    let file = fixture("intel/skl.bin");
    let arguments = program(&file).kernel("mirror").unwrap().arguments().unwrap();
    let found: Vec<_> =
        arguments.iter().map(|it| (it.name, it.type_name, it.kind, it.size)).collect();
    let argument = |name: &'static str, type_name: &'static str, kind, size| {
        (Some(name.as_bytes()), Some(type_name.as_bytes()), Some(kind), Some(size))
    };
    let expected = [
        argument("data", "int*", ArgumentKind::Pointer, 8),
        argument("extra", "int*", ArgumentKind::Local, 8),
        argument("settings", "Settings", ArgumentKind::Value, 16),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_linked_program_has_data_symbols_and_strings() {
    let file = fixture("intel/linked.bin");
    let program = program(&file);
    let mut tokens = program.tokens().flatten();
    let globals = tokens.find(|it| matches!(it.payload(), Payload::GlobalData(_))).unwrap();
    assert_eq!(globals.inline_data()[..4], 7_u32.to_le_bytes());

    let tokens: Vec<_> = program.kernels().flat_map(|it| it.tokens()).flatten().collect();
    assert!(tokens.iter().flat_map(|it| it.symbols().unwrap()).any(|it| it.name == b"twice"));
    assert!(tokens.iter().flat_map(|it| it.relocations().unwrap()).any(|it| it.symbol == b"twice"));
    let format = ("String", Value::Text(br"total %d\n"));
    assert!(tokens.iter().flat_map(Token::values).any(|value| value == format));
    assert_eq!(program.kernels().map(|it| it.holds_functions()).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_wrapper_gives_its_parts_and_its_length() {
    let file = fixture("intel/tgllp-debug.bin");
    let followed = [&file[..], b"other data"].concat();
    let wrapper = Wrapper::parse(&followed).unwrap();
    assert_eq!(wrapper.size().unwrap(), file.len() as u64);
    assert!(wrapper.part(Part::OPTIONS).unwrap().unwrap().bytes().starts_with(b"-g"));
    let kernel = wrapper.debug_data().unwrap().unwrap().kernels().next().unwrap().unwrap();
    assert_eq!((kernel.name, &kernel.dwarf.bytes()[..4]), (&b"increment"[..], &b"\x7fELF"[..]));
    let sniff = |part| Program::sniff(wrapper.part(part).unwrap().unwrap().bytes());
    assert_eq!((sniff(Part::PROGRAM), sniff(Part::DEBUG)), (true, false));
    let error = Wrapper::parse(&fixture("intel/dg2.zebin")).unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::NotAWrapper);
}

#[test]
fn a_changed_byte_fails_the_checksum_of_its_kernel() {
    let file = fixture("intel/dg2.gen");
    let name = position(&file, b"mirror");
    let error = Program::parse(&patched(&file, name, "M")).unwrap().verify().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::WrongChecksum { .. }));
    assert_eq!(error.offset(), name as u64 - 40);
}

#[test]
fn short_long_and_unknown_tokens_are_read() {
    let token =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let short = token(&[15, 12, 64]);
    let Payload::LocalSurface(local) = Token::parse(&short).unwrap().payload() else { panic!() };
    assert_eq!((local.offset, local.total_inline_local_memory_size), (Some(64), None));
    assert_eq!(Token::parse(&token(&[15, 20, 1, 2, 3])).unwrap().tail().bytes(), [3, 0, 0, 0]);
    assert_eq!(Token::parse(&token(&[999, 8])).unwrap().kind().to_string(), "0x3e7");
    assert!(
        Token::parse(&token(&[15, 4])).is_err() && Token::parse(&token(&[42, 16, 0, 1])).is_err()
    );
}

#[test]
fn reading_allocates_nothing() {
    let file = fixture("intel/linked.bin");
    let counts = allocation_counter::measure(|| {
        let program = Wrapper::parse(&file).unwrap().program().unwrap().unwrap();
        program.verify().unwrap();
        assert!(program.kernels().all(|kernel| kernel.resources().is_ok()));
    });
    assert_eq!(counts.count_total, 0);
}

#[test]
fn the_builders_write_what_ocloc_wrote() {
    for file in PROGRAMS.map(fixture) {
        let program = program(&file);
        let written = ProgramBuilder::from_program(&program).unwrap().to_bytes().unwrap();
        assert_eq!(written, program.input().bytes());
        let Ok(wrapper) = Wrapper::parse(&file) else { continue };
        let mut builder = WrapperBuilder::default();
        for part in [Part::PROGRAM, Part::SPIRV, Part::DEBUG, Part::OPTIONS] {
            wrapper
                .part(part)
                .unwrap()
                .into_iter()
                .for_each(|data| builder.set(part, data.bytes()));
        }
        assert_eq!(builder.to_bytes().unwrap(), file);
    }
}

#[test]
fn a_field_takes_only_what_fits() {
    let mut token = TokenBuilder::new(TokenKind::ALLOCATE_LOCAL_SURFACE);
    assert!(token.set("Offset", 1 << 32).is_err() && token.set("Count", 1).is_err());
    token.set("TotalInlineLocalMemorySize", 0x102).unwrap();
    assert_eq!(*token.data, [0, 0, 0, 0, 2, 1, 0, 0]);
}

#[test]
fn sections_that_repeat_each_other_are_not_copied() {
    let mut builder = WrapperBuilder::default();
    builder.set(Part::OPTIONS, &[0; 4096]);
    builder.set(Part::SPIRV, &[]);
    let mut file = builder.to_bytes().unwrap();
    WrapperBuilder::from_wrapper(&Wrapper::parse(&file).unwrap()).unwrap();
    // The first section's header, over the second's.
    file.copy_within(128..192, 192);
    let error = WrapperBuilder::from_wrapper(&Wrapper::parse(&file).unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("the list of all sections needs"), "{error}");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn damage_is_survived(file in damaged_fixtures(&PROGRAMS)) {
        intel::patchtoken(&file.0);
    }

    #[test]
    fn any_kernel_that_is_built_reads_back(
        name in prop::collection::vec(1..=255_u8, 0..300),
        [code, padding, heap, inline] in prop::array::uniform4(prop::collection::vec(any::<u8>(), 0..200)),
        zeros in 0..200_usize,
        is_padding_odd: bool,
    ) {
        let mut kernel = KernelBuilder { general_heap: heap.into(), ..KernelBuilder::default() };
        let code = [code, vec![0; zeros]].concat();
        kernel.set_name(&name);
        kernel.set_code(&code);
        if is_padding_odd {
            kernel.padding = padding.into();
        }
        let constants = TokenKind::ALLOCATE_CONSTANT_MEMORY_SURFACE_PROGRAM_BINARY_INFO;
        let tokens = vec![TokenBuilder { inline_data: (&inline).into(), ..TokenBuilder::new(constants) }];
        let kernels = vec![kernel.clone(), kernel];
        let file = ProgramBuilder { tokens, kernels, ..ProgramBuilder::default() }.to_bytes().unwrap();

        let program = Program::parse(&file).unwrap();
        prop_assert_eq!(program.tokens().next().unwrap().unwrap().inline_data(), &inline);
        let kernel = program.kernels().last().unwrap();
        prop_assert_eq!((kernel.name(), kernel.code().bytes()), (&name[..], &code[..]));
        intel::patchtoken(&file);
    }
}
