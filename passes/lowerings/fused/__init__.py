"""The fused ops of `paddle.incubate` and of language-model exports, as the plain ops that they stand for."""
