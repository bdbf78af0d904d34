//! Opening, loading and printing BRIG. `GPUBIN_BENCH_BRIG` adds a real module.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubin::brig::{Kind, Module, Opcode, Program, Type};
use gpubin_testkit::{fixture, hsa};

/// One kernel of `count` instructions such as `add_u32 $s7, $s8, 9`.
fn additions(count: u32) -> Vec<u8> {
    let mut builder = hsa::Builder::default();
    builder.executable(Kind::KERNEL, "&k", |body| {
        for index in 0..count {
            let [result, source] = [index, index + 1]
                .map(|number| body.operand(Kind::OPERAND_REGISTER, &[(number % 128) << 16 | 1]));
            let bytes = body.data(&index.to_le_bytes());
            let constant = body.operand(Kind::OPERAND_CONSTANT_BYTES, &[Type::U32.0.into(), bytes]);
            let operands = body.list(&[result, source, constant]);
            let add = u32::from(Type::U32.0) << 16 | u32::from(Opcode::ADD.0);
            body.code(Kind::INST_BASIC, &[add, operands]);
        }
    });
    builder.finish()
}

fn modules(criterion: &mut Criterion) {
    let mut inputs = vec![
        ("every kind".to_owned(), fixture("brig/kinds.brig")),
        ("100000 additions".to_owned(), additions(100_000)),
    ];
    if let Ok(path) = std::env::var("GPUBIN_BENCH_BRIG") {
        inputs.push(("file".to_owned(), std::fs::read(path).unwrap()));
    }
    for (name, file) in inputs {
        let module = Module::open(&file).unwrap();
        let mut group = criterion.benchmark_group(format!("brig/{name}"));
        group.bench_function("open", |bencher| bencher.iter(|| Module::open(black_box(&file))));

        group.throughput(Throughput::Bytes(file.len() as u64));
        group.bench_function("load", |bencher| bencher.iter(|| Program::load(module).unwrap()));
        group.bench_function("registers", |bencher| {
            bencher.iter(|| {
                module.executables().map(|it| it.unwrap().registers().unwrap().slots()).max()
            });
        });
        let mut text = String::new();
        group.bench_function("print", |bencher| {
            bencher.iter(|| {
                text.clear();
                module.write_hsail(&mut text).unwrap();
            });
        });
    }
}

criterion_group!(benches, modules);
criterion_main!(benches);
