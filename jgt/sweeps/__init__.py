"""Many runs in one call: in chunks, on every device, and resumable."""
