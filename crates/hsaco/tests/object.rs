//! Code objects of every version. `gpubin-scan` compares their resources with LLVM's.

use gpubin_testkit::build::Packed;
use gpubin_testkit::{damaged_fixtures, exercise, fixture, patched, seeded};
use hsaco::{AddressSpace, CodeObject, Descriptor, Metadata, ValueKind};
use proptest::prelude::*;

#[test]
fn each_fixture_has_the_version_and_target_that_it_was_compiled_for() {
    for (name, version, target) in [
        ("v2.hsaco", 2, "gfx906:sramecc+:xnack+"),
        ("v3.hsaco", 3, "gfx906:sramecc+:xnack+"),
        ("v4.hsaco", 4, "gfx90a:xnack+"),
        ("v5.hsaco", 5, "gfx942:sramecc+:xnack-"),
        ("gfx940.o", 5, "gfx940"),
        ("generic.hsaco", 6, "gfx9-4-generic"),
    ] {
        let file = fixture(&format!("amd/{name}"));
        let object = CodeObject::parse(&file).unwrap();
        assert_eq!(
            (object.version(), object.target().unwrap().unwrap().to_string()),
            (Some(version), target.into())
        );
        assert_eq!(object.generic_version(), u8::from(name == "generic.hsaco"));
    }
}

#[test]
fn without_a_known_machine_number_the_notes_give_the_target() {
    for (name, machine, target) in
        [("amd/gfx1100.hsaco", 0xee, "gfx1100"), ("amd/v2.hsaco", 0, "gfx906:xnack+")]
    {
        let file = patched(&fixture(name), 0x30, [machine]);
        assert_eq!(
            CodeObject::parse(&file).unwrap().target().unwrap().unwrap().to_string(),
            target
        );
    }
}

#[test]
fn yaml_and_messagepack_give_the_same_arguments() {
    for name in ["amd/v2.hsaco", "amd/v3.hsaco", "amd/gfx940.o"] {
        let file = fixture(name);
        let kernels = CodeObject::parse(&file).unwrap().kernels().unwrap();
        let arguments =
            kernels[0].metadata().arguments().map(Result::unwrap).filter(|it| !it.kind.is_hidden());
        let arguments: Vec<_> = arguments
            .map(|it| (it.name.unwrap(), it.offset, it.size, it.kind, it.address_space))
            .collect();
        let expected = [
            (&b"values"[..], 0, 8, ValueKind::GlobalBuffer, Some(AddressSpace::Global)),
            (b"index", 8, 4, ValueKind::ByValue, None),
        ];
        assert_eq!(arguments, expected, "{name}");
        // `idle` is one `s_endpgm`.
        assert_eq!(kernels[1].code().unwrap().bytes(), 0xbf81_0000_u32.to_le_bytes(), "{name}");
    }
}

#[test]
fn descriptors_agree_with_the_metadata() {
    for name in
        ["amd/v3.hsaco", "amd/v4.hsaco", "amd/v5.hsaco", "amd/gfx1100.hsaco", "amd/gfx940.o"]
    {
        let file = fixture(name);
        let object = CodeObject::parse(&file).unwrap();
        let processor = object.target().unwrap().unwrap().processor().unwrap();
        for kernel in object.kernels().unwrap() {
            let (Some(Descriptor::Current(raw)), it) = (kernel.descriptor(), kernel.metadata())
            else {
                panic!("{name}")
            };
            assert_eq!(
                Some(raw.group_segment_fixed_size.get().into()),
                it.group_segment_fixed_size
            );
            assert_eq!(
                Some(raw.private_segment_fixed_size.get().into()),
                it.private_segment_fixed_size
            );
            assert_eq!(raw.is_wave32(), it.wavefront_size == Some(32));
            assert!(Some(raw.allocated_vgprs(processor)) >= it.vgpr_count);
        }
    }
}

#[test]
fn assembly_without_metadata_or_sizes_still_has_kernels() {
    let file = fixture("amd/handwritten.hsaco");
    let object = CodeObject::parse(&file).unwrap();
    let processor = object.target().unwrap().unwrap().processor().unwrap();
    let [first, second] = &object.kernels().unwrap()[..] else { panic!("two kernels") };
    assert_eq!(object.kernel(second.name()).unwrap().unwrap().addresses(), second.addresses());
    assert_eq!((first.metadata().name, second.metadata().name), (&b"first"[..], &b"second"[..]));
    let it = first.metadata();
    assert_eq!(
        (it.group_segment_fixed_size, it.kernarg_segment_size, it.vgpr_count),
        (Some(128), Some(24), None)
    );
    assert_eq!((first.code_size(), first.code().unwrap().len()), (None, 256));
    let Some(Descriptor::Current(raw)) = first.descriptor() else { panic!("a descriptor") };
    assert_eq!(
        (
            raw.allocated_vgprs(processor),
            raw.accum_offset(processor),
            raw.user_sgpr_count(processor)
        ),
        (16, Some(8), 2)
    );
}

#[test]
fn unknown_keys_and_words_are_passed_over_or_kept() {
    use Packed::{List, Map, Number, Text};
    let argument =
        Map(vec![(".value_kind", Text("hidden_later")), (".new", List(vec![Number(1)]))]);
    let kernel = Map(vec![
        (".new", Map(vec![(".name", Text("no"))])),
        (".args", List(vec![argument])),
        (".name", Text("k")),
    ]);
    let note = Map(vec![("new", Number(1)), ("amdhsa.kernels", List(vec![kernel]))]).bytes();
    let kernel = Metadata::new(&note).kernels().next().unwrap().unwrap();
    assert_eq!((kernel.name, kernel.vgpr_count), (&b"k"[..], None));
    assert_eq!(kernel.arguments().next().unwrap().unwrap().kind, ValueKind::Other(b"hidden_later"));
}

#[test]
fn a_value_of_the_wrong_type_is_an_error_at_its_offset() {
    let file = fixture("amd/gfx1100.hsaco");
    let at = gpubin_testkit::position(&file, b".vgpr_count") + ".vgpr_count".len();
    let file = patched(&file, at, [0xa0]);
    let error = CodeObject::parse(&file).unwrap().kernels().unwrap_err();
    assert_eq!(
        error.to_string(),
        format!(".vgpr_count is not an unsigned integer in range at offset {at:#x}")
    );
}

#[test]
fn walking_the_metadata_allocates_nothing() {
    let file = fixture("amd/gfx1100.hsaco");
    let mut arguments = 0;
    let allocations = allocation_counter::measure(|| {
        let kernels = CodeObject::parse(&file).unwrap().kernel_metadata();
        arguments = kernels.map(|kernel| kernel.unwrap().arguments().count()).sum();
    });
    assert_eq!((arguments, allocations.count_total), (6, 0));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn damaged_files_never_panic(
        file in damaged_fixtures(&["amd/v2.hsaco", "amd/v3.hsaco", "amd/gfx1100.hsaco", "amd/gfx940.o", "amd/handwritten.hsaco", "source/references.hsaco"]),
    ) {
        exercise::hsaco(&file.0);
    }
}
