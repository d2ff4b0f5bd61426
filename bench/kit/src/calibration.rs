//! How many calls make a sample.

/// The calls that take as long as `goal`. `time` makes so many, and gives the time of one in the
/// goal's unit. It must give every rank the same figure.
pub fn calls_to_fill<E>(goal: f64, mut time: impl FnMut(u64) -> Result<f64, E>) -> Result<u64, E> {
    // The first call opens connections, and lets the library plan.
    time(1)?;
    let mut calls = 1;
    loop {
        let enough = goal / 2.0 / calls as f64;
        let mut each = time(calls)?;
        // One stall must not make all samples too short.
        if each >= enough {
            each = each.min(time(calls)?);
        }
        if each >= enough {
            return Ok((goal / each).ceil() as u64);
        }
        calls *= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_slow_start_nor_one_stall_shortens_the_samples() {
        let mut times = [900.0, 2.0, 900.0].into_iter();
        let time = |_| Ok::<_, ()>(times.next().unwrap_or(2.0));
        assert_eq!(calls_to_fill(100.0, time), Ok(50));
    }
}
