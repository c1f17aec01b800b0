//! Axis moves: as expressions, as views, in place, and their gradients.

mod chains;
mod examples;
mod expand;
mod gradients;
mod in_place;
mod parts;
mod selections;

/// The text of the error in `result`, without the line that it points to.
#[track_caller]
fn message<T>(result: axisfuse::Result<T>) -> String {
    let text = result.err().expect("no error").to_string();
    text.split(" (at ").next().unwrap().to_owned()
}
