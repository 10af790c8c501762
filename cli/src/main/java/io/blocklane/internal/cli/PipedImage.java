package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Uploads an image from a pipe. A pipe ends in the same way whether its producer has finished or died, so this class
 * checks the length as far as it can, and fails before the upload ends. The server then leaves the volume as it was.
 *
 * @param expectedBytes null if the user gave no size
 * @param replacesData whether a volume's data is lost once the upload ends
 */
record PipedImage(InputStream in, @Nullable Long expectedBytes, boolean replacesData, Output output)
        implements AdminClient.Body {
    private static final int SECTOR = 512;

    @Override
    public void writeTo(OutputStream upload) throws IOException {
        long length = in.transferTo(upload);
        String ending = "the pipe ended after " + length + " bytes, ";
        if (expectedBytes != null) {
            if (length != expectedBytes) {
                throw new IOException(ending + "and --size says " + expectedBytes + ". Nothing was imported");
            }
            return;
        }
        if (length % SECTOR != 0) {
            String doubt = ending + "which is no whole number of sectors, so the program that wrote it may have failed";
            if (replacesData) {
                throw new IOException(
                        doubt + ". Nothing was imported: if that is the whole image, add --size " + length);
            }
            output.warn(doubt);
        } else if (replacesData) {
            output.warn(ending + "which is taken as the whole image: --size would have that checked");
        }
    }
}
