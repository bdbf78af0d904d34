//! `ls`, `kernels` and `info`.

use gpubin_testkit::{fixture, position};
use serde_json::{Value, json};
use snapbox::str;

use crate::{column, gpubin, records};

#[test]
fn ls_sums_up_by_target() {
    gpubin("ls sample.whl").assert().success().stdout_eq(str![[r#"
TARGET         FORMAT  IMAGES      SIZE    STORED
gfx90a:xnack-  hsaco        2  13.70 kB   9.78 kB
gfx1100        hsaco        2  12.08 kB   8.78 kB
sm_86          cubin        1  10.78 kB  10.78 kB
sm_90          cubin        1  11.44 kB  11.44 kB
compute_90     ptx          1   8.46 kB   1.50 kB

IMAGES      SIZE    STORED  FILE
     3  30.68 kB  23.71 kB  sample/libsample_cuda.so
     4  25.78 kB  18.56 kB  sample/libsample_rocm.so

7 images, 56.45 kB (42.28 kB stored), in 2 files

"#]]);
}

#[test]
fn ls_all_lists_each_image() {
    gpubin("ls --all amd/mixed.a").assert().success().stdout_eq(str![[r#"
amd/mixed.a: plain.o
ID  TARGET         FORMAT  SIZE  OFFSET  SECTION
 0  gfx1100        hsaco   8320  0x21d4  .hip_fatbin
 1  gfx90a:xnack-  hsaco   9232  0x51d4  .hip_fatbin

amd/mixed.a: compressed.o
ID  TARGET         FORMAT  SIZE  STORED  CODEC  SECTION
 2  gfx1100        hsaco   3760     462  zstd   .hip_fatbin
 3  gfx90a:xnack-  hsaco   4464     548  zstd   .hip_fatbin

"#]]);
}

#[test]
fn kernels_are_demangled() {
    gpubin("kernels sample.whl -t h100,mi250").assert().success().stdout_eq(str![[r#"
sample.whl: sample/libsample_cuda.so
ID  TARGET  REGS  SHARED  SCRATCH  SPILLS  OCC  LIMIT     CODE  KERNEL
 1  sm_90     64       0       56     26i   32  regs -32  3072  demo::crowded(float volatile*)
 1  sm_90     12    3072        0       0   64  full       512  demo::reverse<double, 256>(double*)
 1  sm_90     10       0        0       0   64  full       768  saxpy

sample.whl: sample/libsample_rocm.so
ID  TARGET         REGS  SGPR  SHARED  SCRATCH  SPILLS  OCC  LIMIT  CODE  KERNEL
 4  gfx90a:xnack-     3     8       0        0       0    8  full     84  saxpy
 4  gfx90a:xnack-     0     0       0        0       0    8  full      0  unreachable
 4  gfx90a:xnack-     4     6    2048        0       0    8  full     68  demo::reverse<double, 256>(double*)
 4  gfx90a:xnack-    24    14       0       44      10    8  full   1016  demo::crowded(float volatile*)
 6  gfx90a:xnack-     2     6       0        0       0    8  full     44  negate

8 kernels, 2 with spills
i: a cubin counts no spills, so its annotations of spill and refill instructions are counted

"#]]);
}

#[test]
fn spills_come_worst_first_with_their_evidence() {
    gpubin("kernels --spills nvidia/sm_50.cubin nvidia/sm_86.cubin amd/plain.o")
        .assert()
        .success()
        .stdout_eq(str![[r#"
FILE         ID  TARGET         REGS  SGPR  SHARED  SCRATCH  SPILLS  OCC  LIMIT     CODE  KERNEL
sm_86.cubin   0  sm_86            64     -       0       56     26i   32  block     3072  demo::crowded(float volatile*)
plain.o       0  gfx1100          12     2       0       92      22   16  full      1248  demo::crowded(float volatile*)
plain.o       1  gfx90a:xnack-    24    14       0       44      10    8  full      1016  demo::crowded(float volatile*)
sm_50.cubin   0  sm_50            64     -       0       48   maybe   32  regs -32  1920  demo::crowded(float volatile*)

TARGET         SPILLING  KERNELS
gfx90a:xnack-         1        4
gfx1100               1        4
sm_50                 1        3
sm_86                 1        3

14 kernels, 4 with spills
i: a cubin counts no spills, so its annotations of spill and refill instructions are counted
maybe: cubins from before CUDA 12.6 and some other files record no spills, so a stack is taken as a sign; local arrays need one too

"#]]);
}

#[test]
fn info_shows_arguments_and_attributes() {
    gpubin("info nvidia/sm_35.cubin amd/gfx1100.hsaco --kernel swap|saxpy")
        .assert()
        .success()
        .stdout_eq(str![[r#"
image 0: sm_35 cubin
  path: nvidia/sm_35.cubin
  vendor: nvidia
  offset: 0x0
  size: 2776
  stored_size: 2776
  abi: 7
  type: EXEC
  flags: 0x230123
  address_bits: 32
  virtual_target: compute_35
  toolkit: 11.8

  kernel swap
    name: swap
    code_size: 128
    registers: 5
    shared_bytes: 512
    scratch_bytes: 0
    param_bytes: 24
    occupancy: 64
    occupancy_limit: hardware
    linkage: GLOBAL
    barriers: 3
    frame_bytes: 0
    local_bytes: 0
    constant_bank_bytes: 344
    parameter_base: 0x140
    arguments:
      ordinal  offset  size
            0       0     4
            1       8    16
    attributes:
      name                    value
      CUDA_API_VERSION        118
      PARAM_CBANK             {base: 0x140, size: 24}
      CBANK_PARAM_SIZE        24
      MAXREG_COUNT            255
      S2RCTAID_INSTR_OFFSETS  [0x18]
      EXIT_INSTR_OFFSETS      [0x58]
      CTAIDZ_USED             true
      REQNTID                 [64, 2, 1]

image 0: gfx1100 hsaco
  path: amd/gfx1100.hsaco
  vendor: amd
  offset: 0x0
  size: 8320
  stored_size: 8320
  code_object_version: 6
  type: DYN
  flags: 0x41

  kernel saxpy
    name: saxpy
    code_size: 88
    registers: 3
    scalar_registers: 10
    shared_bytes: 0
    scratch_bytes: 0
    spills: 0
    scalar_spills: 0
    param_bytes: 28
    occupancy: 16
    occupancy_limit: hardware
    address: 0x1d00
    arguments:
      offset  size  kind           address_space
           0     4  by_value
           8     8  global_buffer  global
          16     8  global_buffer  global
          24     4  by_value
    metadata:
      group_segment_fixed_size: 0
      kernarg_segment_align: 8
      kernarg_segment_size: 28
      max_flat_workgroup_size: 1024
      private_segment_fixed_size: 0
      sgpr_count: 10
      sgpr_spill_count: 0
      symbol: saxpy.kd
      uniform_work_group_size: 1
      uses_dynamic_stack: false
      vgpr_count: 3
      vgpr_spill_count: 0
      wavefront_size: 32
      workgroup_processor_mode: 1
    descriptor:
      entry_offset: 4416
      rsrc1: 0xe0af0000
      rsrc2: 0x9e
      rsrc3: 0x10
      properties: 0x408
      enabled: [KERNARG_SEGMENT_PTR, WAVEFRONT_SIZE32]
      allocated_vgprs: 8
      user_sgprs: 15


"#]]);
}

#[test]
fn json_has_the_documented_keys_and_null_for_what_is_not_recorded() {
    let at = position(&fixture("nvidia/raw.fatbin"), b"\x7fELF");
    let size = fixture("nvidia/sm_86.cubin").len();
    let image = json!({
        "path": "nvidia/raw.fatbin", "member": null, "id": 0, "vendor": "nvidia", "format": "cubin", "target": "sm_86",
        "section": null, "container": 0, "offset": at, "size": size, "stored_size": size, "compression": null,
        "label": "kernels.cu", "options": null,
    });
    assert_eq!(records(gpubin("ls nvidia/raw.fatbin"))[0], image);
    let kernel = json!({
        "path": "nvidia/sm_35.cubin", "member": null, "id": 0, "vendor": "nvidia", "target": "sm_35", "name": "swap",
        "code_size": 128, "registers": 5, "scalar_registers": null, "accum_registers": null, "shared_bytes": 512,
        "scratch_bytes": 0, "spills": null, "scalar_spills": null, "param_bytes": 24, "occupancy": 64,
        "occupancy_limit": "hardware", "excess_registers": null,
        "spill_instructions": null, "spill_evidence": null,
    });
    assert_eq!(records(gpubin("kernels nvidia/sm_35.cubin -k swap")), [kernel]);
    let info = &records(gpubin("info amd/v4.hsaco -k saxpy"))[0];
    assert_eq!(
        (&info["code_object_version"], &info["kernels"][0]["arguments"][1]["offset"]),
        (&json!(4), &json!(8))
    );
}

#[test]
fn csv_holds_what_json_does() {
    for command in ["ls sample.whl", "kernels sample.whl --demangle --sort registers"] {
        let csv = gpubin(command).arg("--csv").assert().success().get_output().stdout.clone();
        let mut reader = csv::Reader::from_reader(&csv[..]);
        let (keys, rows) =
            (reader.headers().unwrap().clone(), reader.records().collect::<Vec<_>>());
        let records = records(gpubin(command));
        assert_eq!(
            (rows.len(), keys.len()),
            (records.len(), records[0].as_object().unwrap().len())
        );
        for (row, record) in rows.into_iter().zip(records) {
            for (key, cell) in keys.iter().zip(&row.unwrap()) {
                let expected = match &record[key] {
                    Value::Null => String::new(),
                    value => value.as_str().map_or(value.to_string(), Into::into),
                };
                assert_eq!(cell, expected);
            }
        }
    }
}

#[test]
fn filters_combine() {
    assert_eq!(column(gpubin("ls sample.whl -t GFX90A -t 8.6"), "id"), json!([0, 4, 6]));
    assert_eq!(column(gpubin("ls sample.whl --image 1,5 --section .hip_fatbin"), "id"), json!([5]));
    assert_eq!(column(gpubin("ls sample.whl --kernel ^negate$"), "id"), json!([5, 6]));
    for pattern in ["demo::reverse<double", "^_ZN4demo7reverse"] {
        assert_eq!(
            column(gpubin("kernels nvidia/sm_86.cubin -k").arg(pattern), "shared_bytes"),
            json!([2048])
        );
    }
    assert_eq!(
        column(gpubin("kernels nvidia/sm_86.cubin --sort registers"), "registers"),
        json!([64, 12, 9])
    );
}

#[test]
fn the_status_tells_no_from_an_error() {
    let older = gpubin("kernels nvidia/sm_86.cubin -t rtx4090").assert().code(1);
    older.stderr_eq("[..]there is code for sm_86 ([..]some of it runs there)\n");
    gpubin("ls ../crates/gpubin/src")
        .assert()
        .code(1)
        .stderr_eq("gpubin: note: no GPU code in ../crates/gpubin/src\n")
        .stdout_eq("");
    gpubin("ls amd/mixed.so -t h100")
        .assert()
        .code(1)
        .stderr_eq("[..]there is code for gfx90a:xnack-, gfx1100\n");
    gpubin("kernels amd/v3.hsaco --spills")
        .assert()
        .code(1)
        .stderr_eq("[..]no kernels that spill[..]\n");
    gpubin("ls amd/mixed.debug")
        .assert()
        .code(1)
        .stderr_eq("[..]the device code is in another file[..]\n...\n");
    gpubin("ls amd/mixed.so -t h101").assert().code(2);
    let output = gpubin("ls --json missing amd/v3.hsaco")
        .assert()
        .code(2)
        .stderr_eq("gpubin: error: missing: [..]\n");
    output.stdout_eq("[..]gfx906[..]\n");
}

#[test]
fn standard_input_is_read() {
    assert_eq!(
        column(gpubin("ls -").stdin(fixture("amd/mixed.so")), "container"),
        json!([0, 0, 1, 1])
    );
}
