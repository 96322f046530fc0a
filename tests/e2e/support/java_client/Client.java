// Makes one call with grpc-java, and prints the response in hex: METHOD REQUEST_HEX ADDRESS [CA CERT KEY].

import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HexFormat;

public class Client {
  static class Bytes implements MethodDescriptor.Marshaller<byte[]> {
    public InputStream stream(byte[] message) {
      return new ByteArrayInputStream(message);
    }

    public byte[] parse(InputStream message) {
      try {
        return message.readAllBytes();
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    ChannelCredentials credentials = arguments.length == 3
        ? InsecureChannelCredentials.create()
        : TlsChannelCredentials.newBuilder()
            .trustManager(new File(arguments[3]))
            .keyManager(new File(arguments[4]), new File(arguments[5]))
            .build();
    Metadata metadata = new Metadata();
    metadata.put(Metadata.Key.of("note", Metadata.ASCII_STRING_MARSHALLER), " blanks at its edges ");
    ManagedChannel channel = Grpc.newChannelBuilder(arguments[2].replace("unix:", "unix://"), credentials)
        .intercept(MetadataUtils.newAttachHeadersInterceptor(metadata))
        .build();
    MethodDescriptor<byte[], byte[]> method = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
        .setType(MethodDescriptor.MethodType.UNARY)
        .setFullMethodName("csidh.v1.KeyExchange/" + arguments[0])
        .build();
    byte[] request = HexFormat.of().parseHex(arguments[1]);
    System.out.println(HexFormat.of().formatHex(ClientCalls.blockingUnaryCall(channel, method, CallOptions.DEFAULT, request)));
    channel.shutdownNow();
  }
}
