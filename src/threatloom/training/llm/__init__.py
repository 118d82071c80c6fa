"""LoRA adapters for the LLM team, trained on graphs as in TACTIC-KG 4.6."""
