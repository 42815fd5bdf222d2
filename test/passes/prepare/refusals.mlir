// RUN: p2o-opt --explicit-mutation --verify-diagnostics %s

!t = tensor<4xf32>
!flag = tensor<i1>

func.func @shared_on_one_path(%flag: !flag, %x: !t, %y: !t) -> !t {
  %either = "paddle.if"(%flag) ({
    "paddle.yield"(%x) : (!t) -> ()
  }, {
    "paddle.yield"(%y) : (!t) -> ()
  }) : (!flag) -> !t
  // expected-error @below {{paddle.abs_ changes a tensor that may share its memory with a weight, or with another tensor that is read later}}
  %changed = "paddle.abs_"(%either) : (!t) -> !t
  func.return %x : !t
}

func.func @shared_from_the_second_trip_on(%flag: !flag, %x: !t, %y: !t) -> !t {
  %last:2 = "paddle.while"(%flag, %x, %y) ({
  ^body(%a: !t, %b: !t):
    // expected-error @below {{paddle.sin_ changes a tensor that may share its memory}}
    %changed = "paddle.sin_"(%a) : (!t) -> !t
    %sum = "paddle.add"(%a, %b) : (!t, !t) -> !t
    "paddle.yield"(%flag, %sum, %sum) : (!flag, !t, !t) -> ()
  }) : (!flag, !t, !t) -> (!t, !t)
  func.return %last#0 : !t
}

func.func @state_in_a_weight(%x: !t) -> !t {
  %total = "paddle.parameter"() <{name = "total", value = dense<0.0> : !t}> : () -> !t
  // expected-error @below {{paddle.add_ changes the weight 'total', which Paddle keeps for the next run}}
  %sum = "paddle.add_"(%total, %x) : (!t, !t) -> !t
  func.return %sum : !t
}

// The rest convert.

func.func @weight_as_scratch_space(%x: !t) -> !t {
  %scratch = "paddle.parameter"() <{name = "scratch", value = dense<0.0> : !t}> : () -> !t
  %copy = "paddle.assign_out_"(%x, %scratch) : (!t, !t) -> !t
  func.return %scratch : !t
}

func.func @alternatives_never_share(%flag: !flag, %x: !t, %y: !t) -> !t {
  %either = "paddle.if"(%flag) ({
    "paddle.yield"(%x) : (!t) -> ()
  }, {
    "paddle.yield"(%y) : (!t) -> ()
  }) : (!flag) -> !t
  %changed = "paddle.abs_"(%x) : (!t) -> !t
  func.return %y : !t
}

func.func @each_trip_allocates_anew(%flag: !flag, %x: !t) -> !t {
  %last = "paddle.while"(%flag, %x) ({
  ^body(%state: !t):
    %new = "paddle.abs"(%state) : (!t) -> !t
    %changed = "paddle.sin_"(%new) : (!t) -> !t
    %sum = "paddle.add_"(%new, %state) : (!t, !t) -> !t
    "paddle.yield"(%flag, %new) : (!flag, !t) -> ()
  }) : (!flag, !t) -> !t
  func.return %last : !t
}
