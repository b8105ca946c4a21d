"""What the algorithms share: choosing, counting, and planning on counts."""
