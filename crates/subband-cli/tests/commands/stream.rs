use std::io::{Read, Write};
use std::process::{Child, Stdio};

use crate::dir::TestDir;

fn start(dir: &TestDir, options: &str) -> Child {
    let mut command = dir.command(&format!("stream {options} --device cpu"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, the rest of the output, and the messages.
fn finish(child: Child) -> (Option<i32>, Vec<u8>, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.code(), output.stdout, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn each_frame_comes_back_before_the_next_is_sent_and_equals_the_command() {
    let dir = TestDir::new();
    let interleaved = |name| -> Vec<u8> {
        dir.picture(name).permuted_axes(vec![1, 2, 0]).iter().map(|&sample| sample as u8).collect()
    };
    for command in ["denoise --method atrous", "denoise --steps 3", "edges"] {
        dir.run(0, &format!("{command} coffee.png -o out.png"));
        let (frame, expected) = (interleaved("coffee.png"), interleaved("out.png"));
        let mut child = start(&dir, &format!("{command} --size 600x400 --format rgb24"));
        for _ in 0..4 {
            let mut found = vec![0; frame.len()];
            child.stdin.as_mut().unwrap().write_all(&frame).unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut found).unwrap();
            assert!(found.iter().zip(&expected).all(|(a, b)| a.abs_diff(*b) <= 1), "{command}");
        }
        let (status, rest, messages) = finish(child);
        assert!(
            (status, rest.len()) == (Some(0), 0) && messages.starts_with("4 frames"),
            "{messages}"
        );
    }
}

#[test]
fn a_partial_last_frame_is_reported_after_every_whole_one() {
    let dir = TestDir::new();
    for (bytes, status, frames) in [(0, 0, 0), (7, 1, 0), (30 * 9 + 7, 0, 9)] {
        let mut child = start(&dir, "denoise --sigma 0 --size 5x3 --format gray16le");
        let video: Vec<u8> = (0..bytes).map(|n: usize| (n * 7) as u8).collect();
        child.stdin.take().unwrap().write_all(&video).unwrap();
        let (found, output, messages) = finish(child);
        assert_eq!((found, &output[..]), (Some(status), &video[..30 * frames]), "{messages}");
        assert_eq!(messages.contains("ends 7 bytes into a frame of 30"), bytes > 0, "{messages}");
    }
}

#[test]
fn a_closed_output_ends_it_while_the_input_is_still_open() {
    let dir = TestDir::new();
    let mut child = start(&dir, "edges --size 8x8");
    drop(child.stdout.take());
    // A process that another test is starting may hold the pipe open for a moment.
    let mut input = child.stdin.take().unwrap();
    while input.write_all(&[0; 64]).is_ok() {}
    let (status, _, messages) = finish(child);
    assert!(status == Some(0) && messages.contains("until the output was closed"), "{messages}");
}
