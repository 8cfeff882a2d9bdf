import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The store of the tutorial's server, with a file for each key. Any error of a file ends it. */
public class Store {
  static void sync(Path path) throws IOException {
    try (var file = FileChannel.open(path)) {
      file.force(true);
    }
  }

  static synchronized String answer(String[] words) {
    var file = Path.of("key-" + words[1]);
    try {
      if (words[0].equals("get")) return Files.notExists(file) ? "none" : Files.readString(file);
      sync(Files.writeString(Path.of("new"), words[2]));
      Files.move(Path.of("new"), file, ATOMIC_MOVE);
      sync(Path.of("."));
    } catch (IOException error) {
      Runtime.getRuntime().halt(1);
    }
    return "ok";
  }

  static void serve(Socket peer) {
    try (peer) {
      var line = new StringBuilder();
      for (int next; (next = peer.getInputStream().read()) != '\n'; line.append((char) next)) {
        if (next < 0) return;
      }
      peer.getOutputStream().write((answer(line.toString().split(" ")) + "\n").getBytes());
    } catch (IOException error) {
      System.err.println(error);
    }
  }

  public static void main(String[] arguments) throws IOException {
    sync(Path.of("."));
    var listener = new ServerSocket(7000);
    for (;;) {
      var peer = listener.accept();
      new Thread(() -> serve(peer)).start();
    }
  }
}
