//! Cubins of both ABIs. `gpubin-scan` compares their resources with `cuobjdump -res-usage`.

use cubin::{Attribute, AttributeCode, Binding, Cubin, Data, IndirectBranch, Sm, Value, ptx};
use gpubin_testkit::{damaged_fixtures, exercise, expected, fixture, patched, position, seeded};
use proptest::prelude::*;
use serde_json::json;

#[test]
fn each_fixture_has_the_architecture_that_it_was_compiled_for() {
    for (name, abi, bits, toolkit) in [
        ("sm_35", 7, 32, 118),
        ("sm_50", 7, 64, 118),
        ("sm_86", 8, 64, 135),
        ("sm_90a", 8, 64, 135),
        ("sm_100f", 8, 64, 135),
    ] {
        let file = fixture(&format!("nvidia/{name}.cubin"));
        let cubin = Cubin::parse(&file).unwrap();
        let sm: Sm = name.parse().unwrap();
        assert_eq!(
            (cubin.sm(), cubin.abi(), cubin.address_bits(), cubin.toolkit()),
            (Ok(sm), abi, bits, Ok(Some(toolkit)))
        );
        assert_eq!(Cubin::sm_from_start(file[..file.len() / 2].into()), Some(sm));
        // The header alone must not pass `sm_90a` off as `sm_90`.
        assert_eq!(
            Cubin::sm_from_start(file[..64].into()),
            Some(sm).filter(|sm| sm.suffix.is_none())
        );
        assert_eq!(
            Cubin::parse(&[&file[..], &[0; 7]].concat()).unwrap().size(),
            Ok(file.len() as u64)
        );
    }
}

#[test]
fn attributes_and_parameters_are_those_that_cuobjdump_prints() {
    let cubins: Vec<_> =
        expected().into_iter().filter(|image| image["attributes"].is_object()).collect();
    assert_eq!(cubins.len(), 6);
    for image in cubins {
        let file = fixture(image["fixture"].as_str().unwrap());
        for kernel in Cubin::parse(&file).unwrap().kernels().unwrap() {
            let theirs = &image["attributes"][str::from_utf8(kernel.name()).unwrap()];
            let others = kernel
                .attributes()
                .map(Result::unwrap)
                .filter(|it| !matches!(it.value(), Value::Parameter(_)));
            // CUDA 13 has no name for some codes.
            let names = others
                .enumerate()
                .map(|(at, it)| it.code.name().filter(|_| !theirs["names"][at].is_null()));
            let ours = json!({
                "names": names.collect::<Vec<_>>(),
                "parameters": kernel.parameters().iter().map(|it| [it.ordinal, it.offset, it.size]).collect::<Vec<_>>(),
                "param_bytes": kernel.parameter_bytes(),
                "spill_instructions": kernel.spill_instructions().unwrap_or(0),
            });
            assert_eq!(&ours, theirs, "{}", image["fixture"]);
        }
    }
}

#[test]
fn a_32_bit_cubin_gives_all_that_its_source_declares() {
    let file = fixture("nvidia/sm_35.cubin");
    let cubin = Cubin::parse(&file).unwrap();
    let (swap, idle) =
        (cubin.kernel("swap").unwrap().unwrap(), cubin.kernel("idle").unwrap().unwrap());
    assert_eq!(
        (swap.function().linkage(), idle.function().linkage()),
        (Binding::GLOBAL, Binding::LOCAL)
    );
    // It waits on barrier 2, and `cuobjdump` prints CONSTANT[0]:344.
    assert_eq!((swap.barriers(), swap.shared_bytes(), swap.parameter_base()), (3, 512, 0x140));
    assert_eq!(swap.constant_bank().unwrap().len(), 344);
    assert_eq!(swap.attribute(AttributeCode::REQNTID), Some(Value::Dimensions([64, 2, 1])));
    assert_eq!(swap.attribute(AttributeCode::CTAIDZ_USED), Some(Value::Present));
    assert!(
        cubin
            .global_symbols()
            .unwrap()
            .map(|it| (it.name().unwrap(), it.size()))
            .eq([(&b"launches"[..], 4)])
    );
}

#[test]
fn barriers_are_found_wherever_the_abi_keeps_them() {
    for name in ["nvidia/sm_50.cubin", "nvidia/sm_86.cubin", "nvidia/sm_100f.cubin"] {
        let file = fixture(name);
        let cubin = Cubin::parse(&file).unwrap();
        let barriers = |name: &str| cubin.kernel(name).unwrap().unwrap().barriers();
        assert_eq!(
            (barriers("_ZN4demo7reverseIdLi256EEEvPT_"), barriers("saxpy")),
            (1, 0),
            "{name}"
        );
    }
}

#[test]
fn a_device_function_is_no_kernel() {
    let file = fixture("nvidia/relocatable.cubin");
    let cubin = Cubin::parse(&file).unwrap();
    let shift = cubin
        .functions()
        .unwrap()
        .map(Result::unwrap)
        .find(|it| it.name() == b"_Z5shiftf")
        .unwrap();
    assert!(!shift.is_kernel() && cubin.kernel(shift.name()).unwrap().is_none());
    assert!(cubin.describe(shift).unwrap().registers() > Some(0));
}

#[test]
fn an_unknown_attribute_is_kept_and_hides_none_after_it() {
    let file = fixture("nvidia/sm_86.cubin");
    let codes = |file: &[u8]| -> Vec<_> {
        let kernels = Cubin::parse(file).unwrap().kernels().unwrap();
        kernels
            .iter()
            .flat_map(|it| it.attributes())
            .map(|it| it.unwrap().code.to_string())
            .collect()
    };
    let mut expected = codes(&file);
    let first = expected.iter().position(|name| name == "PARAM_CBANK").unwrap();
    expected[first] = "0xee".into();
    assert_eq!(codes(&patched(&file, position(&file, b"\x04\x0a\x08\x00") + 1, [0xee])), expected);
}

#[test]
fn payloads_that_no_fixture_has_are_typed() {
    let bytes =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let large = bytes(&[0, 0x0010_0002, 0x0403_1400]);
    let Value::Parameter(it) =
        (Attribute { code: AttributeCode::KPARAM_INFO_V2, data: Data::Bytes(&large) }).value()
    else {
        panic!()
    };
    assert_eq!(
        (it.ordinal, it.offset, it.size, it.pointee_alignment_log2, it.space),
        (2, 16, 5120, 3, 4)
    );

    let branches = bytes(&[0x40, 0, 2, 0x80, 0x90, 0xa0, 0, 0]);
    let value = |bytes| {
        Attribute { code: AttributeCode::INDIRECT_BRANCH_TARGETS, data: Data::Bytes(bytes) }.value()
    };
    let Value::IndirectBranches(words) = value(&branches) else { panic!() };
    assert!(
        IndirectBranch::all(words)
            .map(|it| (it.offset, it.targets.len()))
            .eq([(0x40, 2), (0xa0, 0)])
    );
    assert!(matches!(value(&branches[..16]), Value::Words(_)));
}

#[test]
fn code_runs_where_nvidias_guides_say() {
    for (built, gpu, as_cubin, as_ptx) in [
        ("sm_80", 86, true, true),
        ("sm_86", 80, false, false),
        ("sm_86", 90, false, true),
        ("sm_90a", 90, true, true),
        ("sm_100a", 103, false, false),
        ("sm_100f", 103, true, true),
        ("sm_100f", 110, false, false),
    ] {
        let sm: Sm = built.parse().unwrap();
        assert_eq!(
            (sm.cubin_runs_on(gpu), sm.ptx_runs_on(gpu)),
            (as_cubin, as_ptx),
            "{built} on {gpu}"
        );
    }
}

#[test]
fn ptx_is_recognised_as_people_save_it() {
    let header = Some(ptx::Header { version: (8, 0), target: "sm_90a".parse().unwrap() });
    assert_eq!(ptx::Header::parse(b"//\n// made\n\n.version 8.0\n.target sm_90a\n"), header);
    assert_eq!(
        ptx::Header::parse("\u{feff}/* é */\t.version 8.0\r\n.target debug, sm_90a// x".as_bytes()),
        header
    );
    assert_eq!(ptx::Header::parse(b"// .version 8.0\nint main;"), None);
}

#[test]
fn reading_kernels_one_by_one_allocates_nothing() {
    let file = fixture("nvidia/sm_86.cubin");
    let mut parameters = 0;
    let allocations = allocation_counter::measure(|| {
        let cubin = Cubin::parse(&file).unwrap();
        let kernels = cubin.functions().unwrap().map(Result::unwrap).filter(|it| it.is_kernel());
        parameters =
            kernels.map(|it| cubin.describe(it).unwrap().parameters_as_stored().count()).sum();
    });
    assert_eq!((parameters, allocations.count_total), (6, 0));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_files_never_panic(
        file in damaged_fixtures(&["nvidia/sm_35.cubin", "nvidia/sm_90a.cubin", "nvidia/sm_100f.cubin", "nvidia/relocatable.cubin", "nvidia/kernels.ptx"]),
    ) {
        exercise::cubin(&file.0);
    }
}

#[test]
fn ptx_names_its_kernels_outside_comments() {
    let text = b".visible .entry a$1(\n// .entry b .entry c\n.entry\r\n d() .entry e .entry_x\n";
    assert_eq!(cubin::ptx::entries(text).collect::<Vec<_>>(), [&b"a$1"[..], b"d", b"e"]);
}
