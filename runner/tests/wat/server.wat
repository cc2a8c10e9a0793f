;; A legacy MCP server as a preview 1 module, with no toolchain behind it.
;;
;; It ignores the probe, and answers every other request with one result that serves as a
;; handshake, a listing and a tool's answer. It takes the id from where the runner puts it, which
;; limits it to nine requests. A test supplies `$work`, which runs before each tool's answer.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_set_flags" (func $set_flags (param i32 i32) (result i32)))
  (memory (export "memory") 8)
  (data (i32.const 64) "{\"jsonrpc\":\"2.0\",\"id\":?,\"result\":{\"protocolVersion\":\"2025-11-25\",\"tools\":[{\"name\":\"work\",\"inputSchema\":{}}],\"content\":[{\"type\":\"text\",\"text\":\"done\"}]}}\n")

  (func $put (param $fd i32) (param $at i32) (param $len i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $len))
    (drop (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))

  ;; Reads a line to address 1024, a byte at a time. Returns 0 at end of input.
  (func $line (result i32) (local $at i32)
    (local.set $at (i32.const 1023))
    (loop $more
      (i32.store (i32.const 0) (local.tee $at (i32.add (local.get $at) (i32.const 1))))
      (i32.store (i32.const 4) (i32.const 1))
      (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (if (i32.eqz (i32.load (i32.const 8))) (then (return (i32.const 0))))
      (br_if $more (i32.ne (i32.load8_u (local.get $at)) (i32.const 10))))
    (i32.const 1))

  (func (export "_start")
    (loop $serve
      (if (i32.eqz (call $line)) (then (return)))
      ;; A notification has no `i` of "id" at offset 18, and the probe's method begins with `s`.
      (br_if $serve (i32.ne (i32.load8_u (i32.const 1042)) (i32.const 105)))
      (br_if $serve (i32.eq (i32.load8_u (i32.const 1058)) (i32.const 115)))
      ;; Of the methods left, only tools/call has a `c` in seventh place.
      (if (i32.eq (i32.load8_u (i32.const 1064)) (i32.const 99)) (then (call $work)))
      (i32.store8 (i32.const 86) (i32.load8_u (i32.const 1046)))
      (call $put (i32.const 1) (i32.const 64) (i32.const 152))
      (br $serve)))

  ;; WORK
)
