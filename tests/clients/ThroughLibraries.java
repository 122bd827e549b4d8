import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.LongByReference;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.InetAddress;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32;

/** Uses the library that its argument names. */
public class ThroughLibraries {
    public interface C extends Library {
        interface Order extends Callback {
            int compare(Pointer first, Pointer second);
        }

        interface Body extends Callback {
            Pointer run(Pointer argument);
        }

        long strlen(String text);
        void qsort(int[] items, long count, long size, Order order);
        int pthread_create(LongByReference thread, Pointer attributes, Body body, Pointer argument);
        int pthread_join(long thread, Pointer result);
    }

    static void jna() {
        C c = Native.load("c", C.class);
        int[] items = {5, 3, 9, 1};
        c.qsort(items, items.length, 4, (first, second) -> first.getInt(0) - second.getInt(0));
        System.out.println(c.strlen("seven!!") + " " + Arrays.toString(items));
        var thread = new LongByReference();
        C.Body body = argument -> {
            System.out.println("called back on a thread of C's");
            return null;
        };
        c.pthread_create(thread, null, body, null);
        c.pthread_join(thread.getValue(), null);
        java.lang.ref.Reference.reachabilityFence(body);
    }

    static void sqlite() throws SQLException {
        try (var connection = DriverManager.getConnection("jdbc:sqlite::memory:"); var sql = connection.createStatement()) {
            org.sqlite.Function.create(connection, "twice", new org.sqlite.Function() {
                protected void xFunc() throws SQLException {
                    result(2 * value_int(0));
                }
            });
            sql.execute("create table item(id integer primary key, name text)");
            var insert = connection.prepareStatement("insert into item values(?, ?)");
            for (int id = 1; id <= 2000; id++) {
                insert.setInt(1, id);
                insert.setString(2, "größe " + id);
                insert.execute();
            }
            var rows = sql.executeQuery("select sum(twice(id)), max(name) from item");
            System.out.println(rows.getLong(1) + " " + rows.getString(2));
            try {
                sql.execute("insert into item values(1, '')");
            } catch (SQLException error) {
                System.out.println("error " + error.getErrorCode());
            }
        }
    }

    static void netty() throws Exception {
        byte[] sent = new byte[1 << 20];
        new Random(1).nextBytes(sent);
        var group = new NioEventLoopGroup(2);
        var echoed = new CompletableFuture<Long>();
        Channel server = new ServerBootstrap().group(group).channel(NioServerSocketChannel.class)
            .childHandler(new ChannelInboundHandlerAdapter() {
                public void channelRead(ChannelHandlerContext context, Object bytes) {
                    context.writeAndFlush(bytes);
                }
            }).bind(InetAddress.getLoopbackAddress(), 0).sync().channel();
        new Bootstrap().group(group).channel(NioSocketChannel.class).handler(new ChannelInboundHandlerAdapter() {
            final CRC32 sum = new CRC32();
            int count;

            public void channelRead(ChannelHandlerContext context, Object message) {
                ByteBuf bytes = (ByteBuf) message;
                count += bytes.readableBytes();
                sum.update(bytes.nioBuffer());
                bytes.release();
                if (count == sent.length) echoed.complete(sum.getValue());
            }
        }).connect(server.localAddress()).sync().channel().writeAndFlush(Unpooled.wrappedBuffer(sent));
        var expected = new CRC32();
        expected.update(sent);
        System.out.println("echoed intact: " + (echoed.get(60, TimeUnit.SECONDS) == expected.getValue()));
        group.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "jna" -> jna();
            case "sqlite" -> sqlite();
            case "netty" -> netty();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
