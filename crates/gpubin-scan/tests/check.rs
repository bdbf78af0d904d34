//! Which GPUs a library runs on. The cases follow NVIDIA's compatibility guides, and the rules for
//! target ids and generic processors in LLVM's AMDGPU guide.

use gpubin_scan::Verdict::{self, Jit, Native, None, Partial};
use gpubin_scan::{Gpu, Support, Survey, Walk};
use gpubin_testkit::{build, fixture, renamed};

const SUFFIX_A: u64 = 0x10_0000;
const SUFFIX_F: u64 = 0x20_0000;

/// A fatbin for targets such as `sm_90a compute_75`, with `saxpy` under another name of its length.
fn fatbin(targets: &str, kernel: &str) -> Vec<u8> {
    let entry = |target: &str| {
        let (prefix, sm) = target.split_once('_').unwrap();
        let flags = if sm.ends_with('a') {
            SUFFIX_A
        } else if sm.ends_with('f') {
            SUFFIX_F
        } else {
            0
        };
        let (kind, file) = if prefix == "sm" { (2, "sm_86.cubin") } else { (1, "kernels.ptx") };
        let image = renamed(&fixture(&format!("nvidia/{file}")), "saxpy", kernel);
        build::fatbin_entry(
            kind,
            sm.trim_end_matches(['a', 'f']).parse().unwrap(),
            flags,
            0,
            &image,
        )
    };
    build::fatbin(&targets.split(' ').map(entry).collect::<Vec<_>>())
}

fn bundle(targets: &str) -> Vec<u8> {
    let object = fixture("amd/v5.hsaco");
    let ids: Vec<_> =
        targets.split(' ').map(|it| format!("hipv4-amdgcn-amd-amdhsa--{it}")).collect();
    build::bundle(&ids.iter().map(|id| (id.as_str(), &object[..])).collect::<Vec<_>>())
}

fn library(section: &str, containers: &[Vec<u8>]) -> Vec<u8> {
    build::host(&[(section, Some(&containers.concat()))])
}

fn check(file: &[u8], gpus: &str) -> Vec<Support> {
    let gpus: Vec<Gpu> = gpus.split(' ').map(|gpu| gpu.parse().unwrap()).collect();
    let report = Survey::new(Walk::bytes("file", file)).check(&gpus);
    assert_eq!(report.errors, []);
    report.answer
}

fn verdicts(file: &[u8], gpus: &str) -> Vec<Verdict> {
    check(file, gpus).iter().map(|support| support.verdict).collect()
}

#[test]
fn nvidia_code_runs_where_the_guides_say() {
    for (targets, gpu, verdict) in [
        ("sm_80", "sm_80", Native),
        ("sm_80", "sm_86", Native),
        ("sm_80", "rtx4090", Native),
        ("sm_86", "a100", None),
        ("sm_80", "h100", None),
        ("sm_90a", "h100", Native),
        ("sm_100a", "sm_103", None),
        ("sm_100f", "sm_103", Native),
        ("sm_100f", "sm_110", None),
        ("sm_120", "sm_121", Native),
        ("compute_75", "sm_75", Jit),
        ("compute_75", "b200", Jit),
        ("compute_90", "sm_86", None),
        ("compute_90a", "h100", Jit),
        ("compute_90a", "b200", None),
        ("compute_100f", "sm_103", Jit),
        ("compute_100f", "sm_120", None),
        ("sm_86 compute_86", "sm_89", Native),
        ("sm_86 compute_86", "h100", Jit),
        ("sm_90a compute_80", "sm_86", Jit),
        ("sm_86", "gfx942", None),
    ] {
        assert_eq!(verdicts(&fatbin(targets, "saxpy"), gpu), [verdict], "{targets} on {gpu}");
    }
}

#[test]
fn amd_code_runs_where_the_guide_says() {
    for (targets, gpu, verdict) in [
        ("gfx90a", "gfx90a:xnack+", Native),
        ("gfx90a:xnack-", "mi250", Native),
        ("gfx90a:xnack-", "gfx90a:xnack+", None),
        ("gfx90a:xnack- gfx90a:xnack+", "gfx90a:sramecc+:xnack+", Native),
        ("gfx942:sramecc+", "gfx942:sramecc-:xnack-", None),
        ("gfx1100", "gfx1101", None),
        ("gfx11-generic", "gfx1151", Native),
        ("gfx11-generic", "gfx1201", None),
        ("gfx9-generic", "gfx906", Native),
        ("gfx9-generic", "gfx90a", None),
        ("gfx9-4-generic:xnack+", "gfx950:xnack-", None),
        ("amdgcnspirv", "gfx1201", Jit),
        ("amdgcnspirv gfx1201", "gfx1201", Native),
    ] {
        assert_eq!(verdicts(&bundle(targets), gpu), [verdict], "{targets} on {gpu}");
    }
}

#[test]
fn intel_code_runs_on_its_family_or_from_its_ir() {
    assert_eq!(verdicts(&fixture("intel/fat.ar"), "skl a380 pvc"), [Native, Native, None]);
    assert_eq!(verdicts(&fixture("intel/generic.ar"), "tgllp b580"), [Native, Jit]);
}

#[test]
fn the_reason_names_the_driver_and_the_mode() {
    let jit = &check(&fixture("nvidia/kernels.so"), "b200")[0];
    assert!(
        jit.reason.contains("compute_90; PTX 9.") && jit.reason.contains("CUDA 13."),
        "{jit:?}"
    );
    let native = &check(&bundle("gfx90a:xnack+"), "gfx90a")[0];
    assert!(native.reason.ends_with("which needs xnack on"), "{native:?}");
}

#[test]
fn one_object_that_lacks_the_gpu_makes_a_library_partial() {
    let (whole, lacking) = (fatbin("sm_80 sm_90", "saxpy"), fatbin("sm_80", "other"));
    let supports = check(&library(".nv_fatbin", &[whole.clone(), lacking.clone()]), "a100 h100");
    assert_eq!([supports[0].verdict, supports[1].verdict], [Native, Partial]);
    assert_eq!(supports[1].missing, ["other"]);
    assert_eq!(supports[1].reason, "it lacks other: built only for sm_80");

    let newer = [lacking, fatbin("sm_90", "saxpy")];
    assert_eq!(verdicts(&library(".nv_fatbin", &newer), "a100 h100 t4"), [Partial, Partial, None]);
    assert_eq!(verdicts(&fixture("amd/mixed.a"), "gfx1100 gfx942"), [Native, None]);
}

#[test]
fn specialised_code_does_not_count() {
    let general = fatbin("sm_80 sm_90", "saxpy");
    let with =
        |more: &[Vec<u8>]| library(".nv_fatbin", &[std::slice::from_ref(&general), more].concat());
    assert_eq!(verdicts(&with(&[fatbin("sm_90a", "other")]), "a100"), [Native]);
    assert_eq!(verdicts(&with(&[fatbin("sm_80", "volta")]), "h100"), [Native]);
    assert_eq!(verdicts(&with(&[fatbin("sm_80", "saxpy")]), "h100"), [Native]);
    assert_eq!(
        verdicts(&with(&[fatbin("sm_90a", "other"), fatbin("sm_90", "third")]), "a100"),
        [Native]
    );

    let picked =
        [fatbin("sm_80", "other"), fatbin("sm_90", "third"), fatbin("compute_75", "fifth")];
    let file = build::host(&[(".nv_fatbin", Some(&general)), (".rodata", Some(&picked.concat()))]);
    assert_eq!(verdicts(&file, "a100 h100"), [Native, Native]);
}

#[test]
fn a_container_without_kernels_does_not_count() {
    let ptx = b".version 8.0\n.target sm_120\n.address_size 64\n\0";
    let empty = build::fatbin(&[build::fatbin_entry(1, 120, 0, 0, ptx)]);
    let file = library(".nv_fatbin", &[fatbin("sm_80", "saxpy"), empty]);
    assert_eq!(verdicts(&file, "a100 sm_120"), [Native, None]);
}

#[test]
fn a_wheel_is_judged_by_the_libraries_of_the_gpus_vendor() {
    let members = |supports: Vec<Support>| -> Vec<_> {
        supports.into_iter().map(|it| (it.member.unwrap(), it.verdict)).collect()
    };
    let wheel = fixture("sample.whl");
    assert_eq!(members(check(&wheel, "h100")), [("sample/libsample_cuda.so".into(), Native)]);

    let (one, other) = (fixture("amd/v5.hsaco"), fixture("amd/gfx1100.hsaco"));
    let wheel = build::zip(&[("lib/gemm_gfx1100.co", &other), ("lib/gemm_gfx942.co", &one)], true);
    let expected = [("lib/".into(), Native), ("lib/".into(), None)];
    assert_eq!(members(check(&wheel, "gfx942 gfx90a")), expected);
}

#[test]
fn a_kind_of_code_is_not_a_gpu() {
    assert!(["compute_90", "gfx11-generic", "banana"].iter().all(|it| it.parse::<Gpu>().is_err()));
}

#[test]
fn an_empty_container_counts_only_if_it_is_registered() {
    let empty = build::fatbin(&[]);
    let verdicts = |sections: &[(&str, Option<&[u8]>)]| {
        let host = build::host(sections);
        let supports =
            Survey::new(Walk::bytes("f", &host)).check(&["h100".parse().unwrap()]).answer;
        supports.iter().map(|support| support.verdict).collect::<Vec<_>>()
    };
    let sections = [(".nv_fatbin", Some(&empty[..])), (".nvFatBinSegment", Some(&[0; 24]))];
    assert_eq!(verdicts(&sections), [Verdict::None]);
    assert_eq!(verdicts(&sections[..1]), []);
}
