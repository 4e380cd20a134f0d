"""What a stored run says."""
