"""One task's probes, their controls, and the records that they leave."""
