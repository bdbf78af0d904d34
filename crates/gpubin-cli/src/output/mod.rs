//! Standard output and standard error.

pub(crate) mod atomic;
pub(crate) mod highlight;
pub(crate) mod ordered;
mod progress;
pub(crate) mod record;
pub(crate) mod table;
pub(crate) mod text;

use std::fmt::Display;
use std::io::ErrorKind::BrokenPipe;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use gpubin::Source;
use indicatif::ProgressBar;
pub(crate) use record::Encoding;

use self::progress::Progress;
use self::record::Fields;

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Error,
    Note,
}

/// Writes one line to standard error. `text` may hold names from a file.
pub(crate) fn message(level: Level, text: impl Display) {
    let (label, color) = match level {
        Level::Error => ("error", AnsiColor::Red),
        Level::Note => ("note", AnsiColor::Cyan),
    };
    let style = Style::new().bold().fg_color(Some(color.into()));
    let line = format!("gpubin: {style}{label}{style:#}: {}\n", text::printable(&text.to_string()));
    // With standard error closed there is nobody left to tell.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

/// An error that names its file.
pub(crate) fn about(path: &Path, cause: impl Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}

/// Passes over a closed pipe, for a command whose exit status is an answer in itself.
pub(crate) fn even_if_unread(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == BrokenPipe { Ok(()) } else { Err(error) })
}

/// Buffered standard output, which keeps clear of the progress bar.
pub(crate) struct Output {
    writer: BufWriter<BelowBar>,
    pub(crate) look: Look,
}

/// How output for a person should look.
#[derive(Clone, Copy, Default)]
pub(crate) struct Look {
    /// The terminal's width. A file or a pipe has none, and gets whole lines.
    pub(crate) width: Option<usize>,
    has_color: bool,
    is_terminal: bool,
}

impl Look {
    /// Whether text needs more than copying: colours, or escapes to keep a terminal safe.
    pub(crate) fn is_styled(self) -> bool {
        self.has_color || self.is_terminal
    }

    pub(crate) fn style(self, style: Style) -> Style {
        if self.has_color { style } else { Style::new() }
    }
}

impl Output {
    pub(crate) fn new() -> Self {
        Self::below(ProgressBar::hidden())
    }

    /// Another handle with a buffer of its own. Flush one before writing to the other.
    pub(crate) fn sibling(&self) -> Self {
        Self::below(self.writer.get_ref().bar.clone())
    }

    fn below(bar: ProgressBar) -> Self {
        let stdout = io::stdout();
        let width =
            stdout.is_terminal().then(|| terminal_size::terminal_size_of(&stdout)).flatten();
        let has_color = AutoStream::choice(&stdout) != ColorChoice::Never;
        let look = Look {
            width: width.map(|(width, _)| width.0.into()),
            has_color,
            is_terminal: stdout.is_terminal(),
        };
        // The plain stream skips the filter for colour codes, which costs more than JSON does.
        let stream: Box<dyn Write + Send> =
            if has_color { Box::new(AutoStream::always(stdout)) } else { Box::new(stdout) };
        let below_bar = BelowBar { stream, bar };
        Self { writer: BufWriter::with_capacity(64 << 10, below_bar), look }
    }

    /// Starts a progress bar, which shows if the work is long and goes when the result is dropped.
    pub(crate) fn show_progress(&self, sources: &[Source]) -> Progress {
        Progress::start(self.writer.get_ref().bar.clone(), sources)
    }

    /// Writes the line that names the keys, if the encoding has one.
    pub(crate) fn header(
        &mut self,
        encoding: Option<Encoding>,
        keys: &[&[&str]],
    ) -> io::Result<()> {
        match encoding {
            Some(Encoding::Csv) => writeln!(self, "{}", keys.concat().join(",")),
            _ => Ok(()),
        }
    }

    /// Writes a header if the encoding has one, and then a line for each record.
    pub(crate) fn records<const N: usize, F: Fields<N>>(
        &mut self,
        encoding: Encoding,
        records: impl IntoIterator<Item = F>,
    ) -> io::Result<()> {
        self.header(Some(encoding), &[&F::KEYS])?;
        let mut line = Vec::new();
        records.into_iter().try_for_each(|record| {
            line.clear();
            encoding.open(&mut line);
            encoding.fields(&mut line, &record);
            encoding.close(&mut line);
            self.write_all(&line)
        })
    }

    /// Writes a message after all results so far.
    pub(crate) fn message(&mut self, level: Level, text: impl Display) -> io::Result<()> {
        self.flush()?;
        self.writer.get_ref().bar.suspend(|| message(level, text));
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

struct BelowBar {
    stream: Box<dyn Write + Send>,
    bar: ProgressBar,
}

impl Write for BelowBar {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // All at once, so that the bar comes back only at the end of a line.
        self.bar.suspend(|| self.stream.write_all(bytes)).map_err(name_stdout)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush().map_err(name_stdout)
    }
}

pub(crate) fn name_stdout(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("standard output: {error}"))
}
