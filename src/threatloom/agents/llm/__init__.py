"""The LLM team: the agents of ANCHOR and TACTIC-KG on any OpenAI-compatible server."""
