from onebot_hub.cli import main

main()
