package io.blocklane.internal.target.admin;

import io.blocklane.internal.target.catalog.CatalogException;
import io.blocklane.internal.target.catalog.JsonRecords;
import io.blocklane.internal.target.catalog.Names;
import io.blocklane.internal.target.volume.Records;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Who may use the API. Of the tokens that it hands out, it stores only the hashes. */
public final class Tokens {
    private static final Logger LOG = LoggerFactory.getLogger(Tokens.class);
    private static final JsonRecords<Stored> STORED = new JsonRecords<>("tokens/", Stored.class);
    private static final int MAX_TOKENS = 256;

    /** The one in the data directory's file, which local commands use. */
    private static final Api.TokenView LOCAL = new Api.TokenView("local", false, null);

    record Stored(String sha256, boolean readOnly, long createdAt) {}

    private final Records records;
    private final String localHash;
    private volatile SortedMap<String, Stored> byName;

    public Tokens(Records records, Path dataDirectory) throws IOException {
        this.records = records;
        localHash = hash(AdminCredentials.loadOrCreateToken(dataDirectory));
        byName = STORED.load(records);
    }

    /** Comparing hashes tells a guesser nothing by its timing. */
    Optional<Api.TokenView> identify(String token) {
        String hash = hash(token);
        return hash.equals(localHash)
                ? Optional.of(LOCAL)
                : byName.entrySet().stream()
                        .filter(entry -> entry.getValue().sha256().equals(hash))
                        .findAny()
                        .map(Tokens::view);
    }

    List<Api.TokenView> list() {
        return Stream.concat(Stream.of(LOCAL), byName.entrySet().stream().map(Tokens::view))
                .toList();
    }

    synchronized Api.IssuedToken create(Api.NewToken request) throws IOException {
        String name = Names.check("token", Api.required(request.name(), "name"));
        if (byName.containsKey(name) || name.equals(LOCAL.name())) {
            throw CatalogException.conflict("token '" + name
                    + "' already exists, and cannot be shown again: delete it, or choose another name");
        }
        if (byName.size() >= MAX_TOKENS) {
            throw CatalogException.conflict("a server holds at most " + MAX_TOKENS + " tokens");
        }
        String token = AdminCredentials.newToken();
        SortedMap<String, Stored> next = new TreeMap<>(byName);
        next.put(name, new Stored(hash(token), request.readOnly(), System.currentTimeMillis()));
        commit(next);
        LOG.info("Created the {} token {}", request.readOnly() ? "read-only" : "admin", name);
        return new Api.IssuedToken(name, request.readOnly(), token);
    }

    synchronized void delete(String name) throws IOException {
        if (Names.fold(name).equals(LOCAL.name())) {
            throw CatalogException.conflict(
                    "the local token cannot be deleted: to replace it, delete admin.token in the data directory, and restart");
        }
        SortedMap<String, Stored> next = new TreeMap<>(byName);
        if (next.remove(Names.fold(name)) == null) {
            throw CatalogException.notFound("there is no token " + Names.quote(name) + ": see `blocklane token list`");
        }
        commit(next);
        LOG.info("Deleted token {}", Names.fold(name));
    }

    private void commit(SortedMap<String, Stored> next) throws IOException {
        records.commit(STORED.edits(byName, next));
        byName = next;
    }

    private static Api.TokenView view(Map.Entry<String, Stored> token) {
        return new Api.TokenView(
                token.getKey(),
                token.getValue().readOnly(),
                Api.time(Instant.ofEpochMilli(token.getValue().createdAt())));
    }

    private static String hash(String token) {
        return HexFormat.of().formatHex(Sha256.of(token));
    }
}
