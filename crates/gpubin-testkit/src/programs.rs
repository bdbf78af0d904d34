//! As [`exercise`](crate::exercise), for the assembler.

use gcn_asm::{AssembleError, Assembler, Emit, Included, Options};
use hsaco::CodeObject;

/// Assembles any text to each kind of output. A file must be readable, and an error must point
/// into its line. Any file that the text includes is the text itself.
pub fn assemble(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let assembler = match source.contains(".amdgcn_target") {
        true => Assembler::default(),
        false => Assembler::new("gfx1100").expect("it is a known target"),
    };
    for emit in [Emit::Object, Emit::Hsaco, Emit::Raw] {
        let mut include =
            |name: &str, _: &str| Ok(Included { name: name.into(), bytes: input.into() });
        let options = Options { emit, include: Some(&mut include), ..Options::default() };
        match assembler.build(&source, options) {
            Ok(built) if emit != Emit::Raw => {
                let object = CodeObject::parse(&built.bytes).expect("the output is a code object");
                assert!(object.elf().sections().all(|section| section.data().is_ok()));
            }
            Err(AssembleError::Source(diagnostics)) => {
                assert!(!diagnostics.is_empty());
                let mut places = diagnostics.iter().flat_map(|it| &it.locations);
                assert!(places.all(|at| at.text.get(at.span.clone()).is_some()));
                // The other kinds would fail in the same way.
                if emit == Emit::Object {
                    return;
                }
            }
            _ => {}
        }
    }
}
