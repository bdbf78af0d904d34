//! Decoding, printing and assembling. `GPUBIN_BENCH_HSACO` names a code object to use in place of
//! the fixture, which is so small that the branch predictor learns it.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubin::gcn_asm::{Assembler, Isa, Listing, Text};
use gpubin::hsaco::CodeObject;

fn instructions(criterion: &mut Criterion) {
    let file = std::env::var("GPUBIN_BENCH_HSACO");
    let file = file.map_or_else(
        |_| gpubin_testkit::fixture("amd/v5.hsaco"),
        |path| std::fs::read(path).unwrap(),
    );
    let object = CodeObject::parse(&file).unwrap();
    let isa = Isa::new(object.target().unwrap().unwrap().processor().unwrap()).unwrap();
    let code = object.elf().section_by_name(".text").unwrap().data().unwrap().bytes();
    let lines: Vec<_> = isa.decoder(code).flatten().map(|it| it.to_string()).collect();

    let mut group = criterion.benchmark_group("instructions");
    group.throughput(Throughput::Elements(lines.len() as u64)).sample_size(10);
    group.bench_function("decode", |bencher| {
        bencher.iter(|| isa.decoder(black_box(code)).for_each(|it| _ = black_box(&it)));
    });
    let mut text = Text::new();
    group.bench_function("decode and print", |bencher| {
        bencher.iter(|| isa.decoder(code).flatten().for_each(|it| it.print(black_box(&mut text))));
    });
    let mut out = Vec::new();
    group.bench_function("listing", |bencher| {
        bencher.iter(|| {
            for piece in Listing::new(&object).unwrap().pieces() {
                out.clear();
                piece.write(black_box(&mut out));
            }
        });
    });
    group.bench_function("parse and encode", |bencher| {
        bencher.iter(|| lines.iter().for_each(|line| _ = black_box(isa.parse(line))));
    });
}

const SHADER: &str = "
    .text
    .macro pause
        s_waitcnt vmcnt(0) & lgkmcnt(0)
    .endm
        v_mov_b32 v0, s0
        v_mov_b32 v1, s1
        v_mov_b32 v2, s2
        v_mov_b32 v3, s3
    poll:
    .if (.amdgcn.gfx_generation_number >= 10)
        flat_load_dword v4, v[0:1] glc dlc
    .else
        flat_load_dword v4, v[0:1] sc0 sc1
    .endif
        pause
        v_cmp_eq_u32 vcc, 0x5678, v4
        s_cbranch_vccz poll
        flat_store_dword v[2:3], v4
        pause
        s_endpgm";

fn shader(criterion: &mut Criterion) {
    criterion.bench_function("assemble a shader of 20 lines", |bencher| {
        bencher.iter(|| Assembler::new("gfx942").unwrap().assemble(black_box(SHADER)).unwrap());
    });
}

criterion_group!(benches, instructions, shader);
criterion_main!(benches);
