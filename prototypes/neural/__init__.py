"""Neural networks from scratch, in NumPy. Images are (count, height, width, channels) float32."""
