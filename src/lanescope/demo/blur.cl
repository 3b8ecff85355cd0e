// A 3 x 3 box blur, with one bug. Rows are `pitch` floats apart; the first `width` are pixels.

// Beyond the image's edge, the nearest pixel is used.
float pixel(global const float *image, int x, int y, int width, int height, int pitch)
{
    int column = clamp(x, 0, width);
    int row = clamp(y, 0, height - 1);
    return image[row * pitch + column];
}

kernel void blur(global const float *image, global float *out, int width, int height, int pitch)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += pixel(image, x + dx, y + dy, width, height, pitch);
    out[y * width + x] = sum / 9;
}
