"""All that needs PyTorch. It is imported only once the caller has a tensor."""
