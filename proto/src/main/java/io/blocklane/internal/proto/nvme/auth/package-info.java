/** NVMe's in-band authentication, DH-HMAC-CHAP (NVM Express Base Specification 2.0, 8.13), for both of its sides. */
@NullMarked
package io.blocklane.internal.proto.nvme.auth;

import org.jspecify.annotations.NullMarked;
