//! `gpubin patch`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use gpubin::cubin::patch::{Patch, PatchError};
use gpubin::cubin::{AttributeCode, Cubin};

use crate::output::{self, Level, Output, about, atomic, text};
use crate::{Status, input};

/// How many kernels an error names.
const NAMES_SHOWN: usize = 5;
const TAKE_ONE_OUT: &str =
    "take one out with `gpubin extract`, and put it back with `gpubin replace`";

/// Change one kernel of an NVIDIA cubin: its code, registers, barriers or marked instructions
///
/// Relocations, symbols and attributes that point into the code follow their instructions. If one
/// cannot, nothing is written.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example: gpubin patch k.cubin --kernel saxpy --code new.bin --registers 40 -o new.cubin"
)]
pub(crate) struct Args {
    /// The cubin, or - for standard input
    cubin: PathBuf,
    /// The kernel: its mangled or demangled name, which may lack the parameters
    #[arg(long, value_name = "NAME")]
    kernel: String,
    /// New machine code; gpubin extract --code gives the old
    #[arg(long, value_name = "FILE")]
    code: Option<PathBuf>,
    /// Registers for each thread, up to 255; fewer than before needs --code
    #[arg(long, value_name = "N")]
    registers: Option<u32>,
    /// Barriers, up to 16; fewer than before needs --code
    #[arg(long, value_name = "N")]
    barriers: Option<u32>,
    /// Byte offsets of the EXIT instructions, decimal or 0x hex [default: found in the new code]
    #[arg(long, value_name = "A,B", value_parser = offsets)]
    exit_offsets: Option<Offsets>,
    /// Byte offsets of the reads of the block's index [default: found in the new code]
    #[arg(long, value_name = "A,B", value_parser = offsets)]
    ctaid_offsets: Option<Offsets>,
    /// Whether the kernel reads blockIdx.z [default: set if the new code starts to]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    ctaid_z: Option<bool>,
    /// Set another attribute's offsets, or remove it with NAME=none (repeatable)
    #[arg(long, value_name = "NAME=A,B", value_parser = named_offsets)]
    offsets: Vec<(AttributeCode, Offsets)>,
    /// From Blackwell on: let new code remove the Mercury copies, which cannot be updated
    #[arg(long)]
    drop_mercury: bool,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

#[derive(Clone, Debug)]
struct Offsets(Vec<u32>);

fn number(word: &str) -> Option<u32> {
    match word.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        // A listing prints hex as `0040`, which must not pass for forty.
        None => word.parse().ok().filter(|_| word == "0" || !word.starts_with('0')),
    }
}

fn offsets(list: &str) -> Result<Offsets, String> {
    let words = list.split([',', ' ', '\t', '\r', '\n']);
    let words = words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("none"));
    let parse = |word| number(word).ok_or(format!("{word} is not an offset such as 64 or 0x40"));
    words.map(parse).collect::<Result<_, _>>().map(Offsets)
}

fn named_offsets(text: &str) -> Result<(AttributeCode, Offsets), String> {
    let (name, list) = text.split_once('=').ok_or("it needs the form NAME=A,B")?;
    let code = number(name).and_then(|code| Some(AttributeCode(code.try_into().ok()?)));
    let code =
        code.or(AttributeCode::from_name(name)).ok_or(format!("no attribute is named {name}"))?;
    Ok((code, offsets(list)?))
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    let mapped = input::map(&args.cubin)?;
    let file = (*mapped).as_ref();
    let code = args.code.as_deref().map(input::read).transpose()?;
    let cubin = Cubin::parse(file).map_err(|error| {
        let why =
            if gpubin::cubin::find(file).is_ok() { &TAKE_ONE_OUT as &dyn Display } else { &error };
        about(&args.cubin, format_args!("not a cubin: {why}"))
    })?;
    let kernel = find_kernel(&cubin, &args.kernel).map_err(|why| about(&args.cubin, why))?;
    let name = String::from_utf8_lossy(kernel);
    let patched = cubin
        .patch(kernel, &args.patch(code.as_deref()))
        .map_err(|error| about(&args.cubin, format_args!("{name}: {error}{}", advice(&error))))?;
    let staged = atomic::Staged::write(&args.output, &patched.bytes)?;
    let mut lines: Vec<_> =
        patched.changes.iter().map(|change| format!("{name}: {change}")).collect();
    if lines.is_empty() {
        lines.push(format!("{name}: nothing changed"));
    }
    // Windows does not replace a file that is mapped.
    drop(mapped);
    staged.commit()?;
    if args.output == Path::new("-") {
        lines.iter().for_each(|line| output::message(Level::Note, line));
    } else {
        let mut out = Output::new();
        lines.iter().try_for_each(|line| writeln!(out, "{}", text::printable(line)))?;
        out.flush()?;
    }
    Ok(Status::Done)
}

impl Args {
    fn patch<'a>(&self, code: Option<&'a [u8]>) -> Patch<'a> {
        let mut patch = Patch::new().drop_mercury(self.drop_mercury);
        patch = code.into_iter().fold(patch, Patch::code);
        patch = self.registers.into_iter().fold(patch, Patch::registers);
        patch = self.barriers.into_iter().fold(patch, Patch::barriers);
        patch = self.ctaid_z.into_iter().fold(patch, Patch::ctaid_z);
        patch =
            self.offsets.iter().fold(patch, |patch, (code, list)| patch.offsets(*code, &*list.0));
        patch = self.exit_offsets.iter().fold(patch, |patch, list| patch.exit_offsets(&*list.0));
        self.ctaid_offsets.iter().fold(patch, |patch, list| patch.ctaid_offsets(&*list.0))
    }
}

/// The name in the file of the one kernel that `wanted` stands for.
fn find_kernel<'a>(cubin: &Cubin<'a>, wanted: &str) -> Result<&'a [u8], String> {
    let functions = cubin.functions().map_err(|error| error.to_string())?;
    let kernels = functions.map(|function| function.map(|it| it.is_kernel().then(|| it.name())));
    let names: Result<Vec<_>, _> = kernels.filter_map(Result::transpose).collect();
    let names = names.map_err(|error| error.to_string())?;
    if let Some(name) = names.iter().find(|&&name| name == wanted.as_bytes()) {
        return Ok(name);
    }
    let is_wanted =
        |name: &&[u8]| gpubin::demangle(name).is_some_and(|full| is_spelling(wanted, &full));
    let found: Vec<_> = names.iter().copied().filter(is_wanted).collect();
    let (problem, choices) = match found[..] {
        [name] => return Ok(name),
        [] if names.is_empty() => return Err("the cubin has no kernels".into()),
        [] => (format!("no kernel is named {wanted}; the cubin has"), names),
        _ => (format!("{wanted} is the name of {} kernels:", found.len()), found),
    };
    let shown: Vec<_> =
        choices.iter().take(NAMES_SHOWN).map(|it| String::from_utf8_lossy(it)).collect();
    let more =
        if choices.len() > NAMES_SHOWN { " and more, which `gpubin kernels` lists" } else { "" };
    Err(format!("{problem} {}{more}", shown.join(", ")))
}

/// Whether `wanted` is the demangled name `full`, perhaps without its return type, its parameters
/// or its template's arguments too.
fn is_spelling(wanted: &str, full: &str) -> bool {
    let rests = [Some(full), full.strip_prefix("void ")].into_iter().flatten();
    rests
        .filter_map(|name| name.strip_prefix(wanted))
        .any(|rest| rest.is_empty() || rest.starts_with(['(', '<']))
}

/// The flag that gets past a refusal.
fn advice(error: &PatchError) -> String {
    match error {
        PatchError::StaleMercury => "; --drop-mercury removes it".into(),
        PatchError::StaleAttribute { attribute, .. }
        | PatchError::OpaqueAttribute { attribute, .. } => {
            format!(
                "; set it with --offsets {attribute}=A,B or remove it with --offsets {attribute}=none"
            )
        }
        _ => String::new(),
    }
}
