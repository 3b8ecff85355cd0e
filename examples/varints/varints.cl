// A varint has seven bits in each byte, lowest first. The top bit says that more bytes follow.
ulong read_varint(global const uchar *bytes)
{
    ulong value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uchar byte = *bytes++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

kernel void decode(global const uchar *archive, global const uint *starts, global ulong *sizes)
{
    int file = get_global_id(0);
    ulong size = read_varint(archive + starts[file]);
    sizes[file] = size;
}
