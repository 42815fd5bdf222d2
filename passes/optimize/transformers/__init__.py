"""Rules for attention, rotary embeddings, and the caches and heads of language models."""

from p2o.passes.optimize.transformers import attention, caches, heads, masks, positions, rotary

RULE_SETS = (attention.RULES, heads.RULES, caches.RULES, rotary.RULES, masks.RULES, positions.RULES)
